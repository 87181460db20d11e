//! From the files of a side to its root stacks: what each is called, where it deploys, and after which others.

mod cdk;
mod environment;
mod nested;
mod pairing;
mod plain;
mod trace;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

pub use cdk::CdkStack;
pub use environment::Environment;
use foldhash::HashMap;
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
    /// How many more values the templates of this side may hold.
    nodes_left: Rc<Cell<usize>>,
}

impl Artifact {
    fn parse(&self, path: &str) -> Result<Rc<Document>, InputError> {
        if let Some(document) = self.documents.borrow().get(path) {
            return Ok(document.clone());
        }
        let source = self.bundle.files.get(path).ok_or_else(|| InputError::new(path, "the file is missing"))?;
        let document = Rc::new(template::parse(source)?);
        self.nodes_left.set(self.nodes_left.get().saturating_sub(document.node_count()));
        if self.is_exhausted() {
            let limit = limits::SIDE_NODES;
            return Err(InputError::new(
                path,
                format!("the templates hold more than {limit} values, which is the limit"),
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
        let checked = self.parse(path).and_then(|document| template::check_sections(&document).map(|()| document));
        checked.map_err(|error| error.within(&self.bundle.name))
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
            nodes_left: nodes_left.clone(),
        });
        let tag = format!("{tag}{number}");
        let assemblies = cdk::add_stacks(&artifact, number, &tag, &mut assembly.roots)?;
        plain.extend(plain::templates(&artifact, number, &tag, &assemblies)?);
    }
    plain::add_stacks(plain, &side.config.stacks, nests, &mut assembly);
    Ok(assembly)
}
