//! One bundle, with each of its templates parsed on first use and never again.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::analysis::error::InputError;
use crate::analysis::files::{Bundle, file_name, join_path};
use crate::analysis::limits;
use crate::analysis::template::{self, Document, Source, Weighed};

#[derive(Debug)]
pub struct Artifact {
    pub bundle: Bundle,
    /// The config's `templates`.
    pub(super) prefixes: BTreeMap<String, String>,
    /// From the hash of one of CDK's assets to the files that have it.
    pub(super) assets: OnceLock<HashMap<String, Vec<String>>>,
    /// From a file's name to the paths that end with it.
    by_name: OnceLock<HashMap<String, Vec<String>>>,
    parsed: HashMap<String, Parsed>,
    /// How many values the templates of the whole side hold so far.
    side_nodes: Arc<AtomicUsize>,
}

#[derive(Debug, Default)]
struct Parsed {
    document: OnceLock<Result<Arc<Document>, InputError>>,
    sections_checked: OnceLock<Result<(), InputError>>,
}

impl Artifact {
    pub(super) fn new(bundle: Bundle, prefixes: BTreeMap<String, String>, side_nodes: Arc<AtomicUsize>) -> Self {
        let parsed = bundle.files.keys().map(|path| (path.clone(), Parsed::default())).collect();
        Self { bundle, prefixes, assets: OnceLock::new(), by_name: OnceLock::new(), parsed, side_nodes }
    }

    pub fn paths_named(&self, name: &str) -> &[String] {
        let index = || {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for path in self.bundle.files.keys() {
                by_name.entry(file_name(path).to_owned()).or_default().push(path.clone());
            }
            by_name
        };
        self.by_name.get_or_init(index).get(name).map_or(&[], Vec::as_slice)
    }

    /// The file that `wanted` names. It may be a path in the artifact, or in the repository that the artifact was cut
    /// from, or only the end of a path. Where several files fit alike, there is none.
    pub(super) fn path_like(&self, wanted: &str) -> Option<String> {
        let wanted = join_path("", wanted)?;
        let mut tails = wanted.match_indices('/').map(|(slash, _)| &wanted[slash + 1..]);
        let by_tail = || tails.find_map(|tail| self.bundle.find("", tail));
        let by_end = || {
            let ends_so = |path: &&String| path.strip_suffix(&wanted).is_some_and(|rest| rest.ends_with('/'));
            let mut longer = self.paths_named(file_name(&wanted)).iter().filter(ends_so);
            longer.next().filter(|_| longer.next().is_none()).cloned()
        };
        self.bundle.find("", &wanted).or_else(by_end).or_else(by_tail)
    }

    /// One of the bundle's files, which need not be a template.
    pub(super) fn document(&self, path: &str) -> Result<Arc<Document>, InputError> {
        let source = &self.bundle.files[path];
        let parse = || {
            let weighed = |text: &str| match self.bundle.parses.get(path) {
                Some(shared) => shared.get_or_init(|| Weighed::parse(source, text)).clone(),
                None => Weighed::parse(source, text),
            };
            source
                .with_text(|text| self.count(source, weighed(text)))
                .unwrap_or_else(|error| Err(InputError::unreadable(path, &error)))
                .map_err(|error| error.within(&self.bundle.name))
        };
        self.parsed[path].document.get_or_init(parse).clone()
    }

    /// One of the bundle's files that is known to be a template.
    pub fn template(&self, path: &str) -> Result<Arc<Document>, InputError> {
        let illustrate = |error| self.bundle.files[path].illustrate(error);
        let document = self.document(path).map_err(illustrate)?;
        let checked = self.parsed[path].sections_checked.get_or_init(|| template::check_sections(&document));
        checked.clone().map(|()| document).map_err(|error| illustrate(error.within(&self.bundle.name)))
    }

    /// Parses a text, and counts it toward the side's limit.
    pub(super) fn parse(&self, source: &Arc<Source>, text: &str) -> Result<Arc<Document>, InputError> {
        self.count(source, Weighed::parse(source, text))
    }

    fn count(&self, source: &Source, Weighed { document, nodes }: Weighed) -> Result<Arc<Document>, InputError> {
        self.side_nodes.fetch_add(nodes, Ordering::Relaxed);
        let document = document?;
        if self.is_past_limit() {
            let (limit, in_yaml) = (limits::SIDE_NODES, limits::SIDE_NODES / limits::YAML_WEIGHT);
            let cause =
                format!("the templates hold more than {limit} values, or {in_yaml} in YAML, which is the limit");
            return Err(InputError::new(&source.path, cause));
        }
        Ok(document)
    }

    pub(super) fn is_past_limit(&self) -> bool {
        self.side_nodes.load(Ordering::Relaxed) >= limits::SIDE_NODES
    }
}
