//! A root stack as it is declared, before its template is evaluated.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::artifact::Artifact;
use super::environment::Environment;
use super::trace::{Creation, Traces};
use crate::analysis::error::InputError;
use crate::analysis::limits;
use crate::analysis::report::Unchecked;
use crate::analysis::template::{Document, Patch};

/// Tells a stack from the others of its side. After pairing, one stack has the same key on both sides. A nested stack's
/// key is its parent's, a slash and its logical id.
pub type StackKey = Arc<str>;

pub type ParameterValues = BTreeMap<String, String>;

/// What says that a template is deployed.
#[derive(Debug, Clone)]
pub enum Declared {
    Cdk(Arc<CdkStack>),
    Config,
    /// It merely lies in a folder.
    Nowhere,
}

#[derive(Debug)]
pub struct CdkStack {
    /// The path of the manifest that lists the stack. A manifest declares an order only among its own stacks.
    pub manifest: String,
    /// What `cdk deploy` calls the stack, which is its construct path.
    pub selector: String,
    /// Where the manifest's text holds the stack's metadata.
    pub(super) metadata: Option<Range<usize>>,
    pub(super) metadata_file: Option<String>,
    pub(super) traces: OnceLock<Traces>,
}

/// A stack that no other nests.
#[derive(Debug, Clone)]
pub struct Root {
    pub key: StackKey,
    /// What reports call the stack: its name, or else its template's path.
    pub label: String,
    /// The deployed name, where it is known.
    pub name: Option<String>,
    pub environment: Environment,
    pub declared: Declared,
    pub artifact: Arc<Artifact>,
    /// Tells the artifact from the others of its side. After pairing, it is the same on both sides.
    pub artifact_key: usize,
    pub document: Arc<Document>,
    /// The values that the deploy passes.
    pub parameters: ParameterValues,
    /// Values from the last deploy, which take the place of the template's defaults.
    pub stored: ParameterValues,
    /// Parameters that gain a default. Whoever deploys has been passing values of their own.
    pub passed_unseen: BTreeSet<String>,
    /// The roots that deploy first.
    pub after: Vec<StackKey>,
    /// Changes that a plan tries out, by the key of this stack or of one that it nests.
    pub patches: HashMap<StackKey, Patch>,
}

impl Root {
    /// `id` must be unique within the artifact.
    pub(super) fn new(id: &str, label: &str, artifact: &Arc<Artifact>, number: usize, document: Arc<Document>) -> Self {
        Self {
            key: Self::key_of(number, id),
            label: label.to_owned(),
            name: None,
            environment: Environment::default(),
            declared: Declared::Nowhere,
            artifact: artifact.clone(),
            artifact_key: number,
            document,
            parameters: BTreeMap::new(),
            stored: BTreeMap::new(),
            passed_unseen: BTreeSet::new(),
            after: Vec::new(),
            patches: HashMap::default(),
        }
    }

    pub(super) fn key_of(artifact_number: usize, id: &str) -> StackKey {
        format!("{artifact_number}:{id}").into()
    }

    /// Whether the evaluation of one can stand for the other's.
    pub fn is_identical(&self, other: &Self) -> bool {
        // The pattern names every field, so that a new one cannot be forgotten here.
        let Self {
            key,
            label,
            name,
            environment,
            declared: _,
            artifact: _,
            artifact_key,
            document,
            parameters,
            stored,
            passed_unseen,
            after,
            patches,
        } = self;
        Arc::ptr_eq(document, &other.document)
            && (key, label, name, environment) == (&other.key, &other.label, &other.name, &other.environment)
            && (parameters, stored, passed_unseen) == (&other.parameters, &other.stored, &other.passed_unseen)
            && (artifact_key, after) == (&other.artifact_key, &other.after)
            && patches.is_empty()
            && other.patches.is_empty()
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

    /// The error that names this stack's template as the one that cannot be reviewed.
    pub fn refusal(&self, cause: impl Display) -> InputError {
        InputError::new(self.path(), cause).within(&self.artifact.bundle.name)
    }

    /// Where the CDK app created an element of this stack or of one that it nests. See `Traces::creation`.
    pub fn creation(&self, logical_id: &str, construct_path: Option<&str>, checkout: Option<&str>) -> Creation {
        let Some(stack) = self.cdk() else { return Creation::default() };
        let files = &self.artifact.bundle.files;
        let read = || {
            let in_own_file = stack.metadata_file.as_ref().and_then(|path| files.get(path)).map(|file| file.text());
            let in_manifest = || Some(&files.get(&stack.manifest)?.text()[stack.metadata.clone()?]);
            in_own_file.or_else(in_manifest).map(Traces::parse).unwrap_or_default()
        };
        stack.traces.get_or_init(read).creation(logical_id, construct_path, checkout)
    }
}

/// The root stacks of one side.
#[derive(Debug, Default)]
pub struct Assembly {
    pub roots: Vec<Root>,
    pub unchecked: Vec<Unchecked>,
}

/// A template counts once for each stack that is made of it.
pub fn check_size<'a>(roots: impl IntoIterator<Item = &'a Root>) -> Result<(), InputError> {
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
