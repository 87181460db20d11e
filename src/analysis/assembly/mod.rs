//! From the files of a side to its root stacks: what each is called, where it deploys, and after which others.

mod cdk;
mod environment;
mod nested;
mod pairing;
mod plain;
mod trace;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use cdk::CdkStack;
pub use environment::Environment;
use foldhash::{HashMap, HashSet};
pub use nested::nested_template;
pub use pairing::pair;

use super::bundle::Bundle;
use super::report::Unchecked;
use super::side::Side;
use super::template::{self, Document, Patch};
use super::{InputError, limits};

/// One bundle, with its templates parsed on first use.
#[derive(Debug)]
pub struct Artifact {
    pub bundle: Bundle,
    /// The config's `templates`.
    prefixes: BTreeMap<String, String>,
    documents: RefCell<HashMap<String, Rc<Document>>>,
    /// The paths of the documents whose sections are known to be in order.
    checked: RefCell<HashSet<String>>,
    /// From the hash of one of CDK's assets to the files that have it.
    assets: OnceCell<HashMap<String, Vec<String>>>,
    /// How many more values the templates of this side may hold.
    nodes_left: Rc<Cell<usize>>,
}

impl Artifact {
    fn parse(&self, path: &str) -> Result<Rc<Document>, InputError> {
        if let Some(document) = self.documents.borrow().get(path) {
            return Ok(document.clone());
        }
        let source = self.bundle.files.get(path).ok_or_else(|| InputError::new(path, "the file is missing"))?;
        let document = template::parse(source);
        // Aliases can make a short file cost as much as the largest before it is refused.
        let wasted = |_| if source.text.contains('&') { limits::TEMPLATE_NODES / 10 } else { 0 };
        // The index of a file's lines takes room too, even if they are blank.
        let lines = memchr::memchr_iter(b'\n', source.text.as_bytes()).count();
        let weight = if source.is_json() { 1 } else { limits::YAML_WEIGHT };
        let cost = document.as_ref().map_or_else(wasted, |it| (weight * it.node_count()).max(lines / 4));
        self.nodes_left.set(self.nodes_left.get().saturating_sub(cost));
        let document = Rc::new(document?);
        if self.is_exhausted() {
            let (limit, in_yaml) = (limits::SIDE_NODES, limits::SIDE_NODES / limits::YAML_WEIGHT);
            return Err(InputError::new(
                path,
                format!("the templates hold more than {limit} values, or {in_yaml} in YAML, which is the limit"),
            ));
        }
        self.documents.borrow_mut().insert(path.to_owned(), document.clone());
        Ok(document)
    }

    fn is_exhausted(&self) -> bool {
        self.nodes_left.get() == 0
    }

    /// A file that is known to be a template.
    pub fn template(&self, path: &str) -> Result<Rc<Document>, InputError> {
        let within = |error: InputError| error.within(&self.bundle.name);
        let document = self.parse(path).map_err(within)?;
        if !self.checked.borrow().contains(path) {
            template::check_sections(&document).map_err(within)?;
            self.checked.borrow_mut().insert(path.to_owned());
        }
        Ok(document)
    }
}

/// What says that a template is deployed.
#[derive(Debug, Clone)]
pub enum Declared {
    Cdk(Rc<CdkStack>),
    Config,
    /// It merely lies in a folder.
    Nowhere,
}

/// A stack that no other nests.
#[derive(Debug, Clone)]
pub struct Root {
    /// Unique on its side, and the same on both sides for one stack.
    pub key: Rc<str>,
    pub label: String,
    /// The deployed name, where it is known.
    pub name: Option<String>,
    pub environment: Environment,
    pub declared: Declared,
    pub artifact: Rc<Artifact>,
    /// Tells the artifact from others, and is the same on both sides for one artifact.
    pub artifact_key: usize,
    pub document: Rc<Document>,
    pub parameters: BTreeMap<String, String>,
    /// Defaults of the base that differ from this side's. Deploy tools go on using them.
    pub stored: BTreeMap<String, String>,
    /// Parameters that gain a default. Whoever deploys has been passing values of their own.
    pub passed_unseen: BTreeSet<String>,
    /// Evaluate with `stored` in place of the defaults.
    pub reuses_stored: bool,
    /// Keys of the roots that deploy first.
    pub after: Vec<Rc<str>>,
    /// Changes that a plan tries out, by the key of this stack or of one that it nests.
    pub patches: HashMap<Rc<str>, Patch>,
}

impl Root {
    fn new(key: String, label: &str, artifact: &Rc<Artifact>, artifact_key: usize, document: Rc<Document>) -> Self {
        Self {
            key: key.into(),
            label: label.to_owned(),
            name: None,
            environment: Environment::default(),
            declared: Declared::Nowhere,
            artifact: artifact.clone(),
            artifact_key,
            document,
            parameters: BTreeMap::new(),
            stored: BTreeMap::new(),
            passed_unseen: BTreeSet::new(),
            reuses_stored: false,
            after: Vec::new(),
            patches: HashMap::default(),
        }
    }

    pub fn cdk(&self) -> Option<&CdkStack> {
        match &self.declared {
            Declared::Cdk(stack) => Some(stack),
            _ => None,
        }
    }

    pub fn path(&self) -> &str {
        &self.document.source.path
    }
}

#[derive(Debug, Default)]
pub struct Assembly {
    pub roots: Vec<Root>,
    pub unchecked: Vec<Unchecked>,
}

/// The paths of the templates that a root's template nests. Only evaluation can tell.
pub type Nests<'a> = &'a dyn Fn(&Root) -> Vec<String>;

/// `tag` keeps this side's keys apart from the other's until they are paired.
pub fn assemble(side: &Side, tag: &str, nests: Nests<'_>) -> Result<Assembly, InputError> {
    let mut assembly = Assembly::default();
    let nodes_left = Rc::new(Cell::new(limits::SIDE_NODES));
    let mut plain = Vec::new();
    for (number, bundle) in side.bundles.iter().enumerate() {
        let artifact = Rc::new(Artifact {
            bundle: bundle.clone(),
            prefixes: side.config.templates.clone(),
            documents: RefCell::default(),
            checked: RefCell::default(),
            assets: OnceCell::new(),
            nodes_left: nodes_left.clone(),
        });
        let tag = format!("{tag}{number}");
        let assemblies = cdk::add_stacks(&artifact, number, &tag, &mut assembly.roots)?;
        plain.extend(plain::templates(&artifact, number, &tag, &assemblies)?);
        check_size(assembly.roots.iter().chain(&plain))?;
    }
    plain::add_stacks(plain, &side.config.stacks, nests, &mut assembly);
    check_size(&assembly.roots)?;
    Ok(assembly)
}

/// A template counts once for each stack that is made of it.
fn check_size<'a>(roots: impl IntoIterator<Item = &'a Root>) -> Result<(), InputError> {
    let mut nodes = 0;
    for (count, root) in roots.into_iter().enumerate() {
        nodes += root.document.node_count();
        let cause = match count {
            limits::STACKS.. => format!("it holds more than {} stacks", limits::STACKS),
            _ if nodes > limits::SIDE_NODES => format!("its stacks hold more than {} values", limits::SIDE_NODES),
            _ => continue,
        };
        return Err(InputError::new(&root.artifact.bundle.name, format!("{cause}, which is the limit")));
    }
    Ok(())
}
