//! Parameter files of the AWS CLI, CodePipeline and rain. They name no template. Unless the config ties one to a stack,
//! only its name and keys can, and that is a guess.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::declaration::{Reading, filled_in, text_of};
use crate::analysis::assembly::deployment::{Argument, Deployment, FileLine, Tool};
use crate::analysis::assembly::guess::{Basis, Evidence, Guess, Rulings};
use crate::analysis::assembly::root::Root;
use crate::analysis::files::tools::{may_be_parameter_file, parameters_of};
use crate::analysis::files::{split_path, without_extension};
use crate::analysis::template::{Document, Kind};

/// A file whose name fits more templates is tied to none.
const MOST_CANDIDATES: usize = 50;
/// Words that the name of any template may have.
const FILLERS: [&str; 8] = ["", "template", "templates", "stack", "cfn", "cf", "cloudformation", "main"];

#[derive(Debug)]
pub struct ParameterFile {
    pub path: String,
    artifact_key: usize,
    arguments: BTreeMap<String, Argument>,
}

/// Gives none for a file of another kind.
pub fn arguments(file: &Document) -> Option<BTreeMap<String, Argument>> {
    let values = parameters_of(file.root())?;
    let entries = values.children().filter_map(|node| {
        let (name, text) = match (values.kind(), node.text()) {
            (Kind::Map, _) => (node.key(), Some(text_of(node))),
            (_, Some(pair)) => pair.split_once('=').map(|(name, text)| (name, Some(text.to_owned())))?,
            _ => (node.text_at("ParameterKey")?, node.get("ParameterValue").map(text_of)),
        };
        let text = text.map(filled_in);
        let line = FileLine::of(node.get("ParameterKey").unwrap_or(node));
        Some((name.to_owned(), Argument::new(text, Some(line))))
    });
    Some(entries.collect())
}

/// The parameter files of an artifact, outside its cloud assemblies.
pub fn all(reading: &Reading<'_>, assemblies: &BTreeSet<&str>) -> Vec<ParameterFile> {
    let files = reading.artifact.bundle.files.iter().filter(|(path, source)| {
        !assemblies.contains(split_path(path).0) && !path.ends_with(".toml") && may_be_parameter_file(source.text())
    });
    let read = |path: &String| {
        let mut arguments = arguments(&*reading.artifact.document(path).ok()?)?;
        // Such a file is often a sample, with blanks for its user to fill in.
        arguments.values_mut().for_each(|argument| drop(argument.text.take_if(|text| text.is_empty())));
        Some(ParameterFile { path: path.clone(), artifact_key: reading.artifact_key, arguments })
    };
    files.filter_map(|(path, _)| read(path)).collect()
}

/// Makes a stack of each file that belongs to one of these templates. A template without a file stays as it is.
pub fn tie(
    templates: Vec<Root>,
    files: &[ParameterFile],
    settled: &Rulings,
    guesses: &mut BTreeMap<Guess, Evidence>,
) -> Vec<Root> {
    if files.is_empty() {
        return templates;
    }
    let index = Index::of(&templates);
    let mut stacks: Vec<Vec<Root>> = vec![Vec::new(); templates.len()];
    for file in files {
        let rated: Vec<_> = index.candidates(file).into_iter().map(|at| (at, evidence(file, &templates[at]))).collect();
        let fitting: Vec<_> = rated.iter().copied().filter(|(_, evidence)| evidence.suffices()).collect();
        let (([(at, evidence)], _) | ([], [(at, evidence)])) = (&fitting[..], &rated[..]) else { continue };
        let guess =
            Guess { caller: file.path.clone(), resource: String::new(), template: templates[*at].path().to_owned() };
        if settled.get(&guess).copied().unwrap_or_else(|| evidence.suffices()) {
            let (arguments, stage) = (file.arguments.clone(), Some(split_path(&file.path).0.to_owned()));
            let deployment = Deployment::new(Tool::ParameterFile, &file.path);
            stacks[*at].push(templates[*at].deployed_by(Deployment {
                arguments,
                stage,
                is_complete: true,
                ..deployment
            }));
        }
        guesses.insert(guess, *evidence);
    }
    templates
        .into_iter()
        .zip(stacks)
        .flat_map(|(template, tied)| if tied.is_empty() { vec![template] } else { tied })
        .collect()
}

fn evidence(file: &ParameterFile, template: &Root) -> Evidence {
    let agreed = file.arguments.keys().filter(|name| template.document.entry("Parameters", name).is_some()).count();
    Evidence {
        basis: Basis::ParameterFile,
        placement: None,
        agreed,
        unknown: file.arguments.len() - agreed,
        missing: 0,
    }
}

fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| !FILLERS.contains(&word.as_str())).collect()
}

fn parent(folder: &str) -> &str {
    split_path(folder.trim_end_matches('/')).0
}

/// Templates by their names and places, each as its position in a list.
#[derive(Default)]
struct Index<'a> {
    names: Vec<BTreeSet<String>>,
    by_word: HashMap<(usize, String), Vec<usize>>,
    by_folder: HashMap<(usize, &'a str), Vec<usize>>,
}

impl<'a> Index<'a> {
    fn of(templates: &'a [Root]) -> Self {
        let mut index = Self::default();
        for (at, template) in templates.iter().enumerate() {
            let (folder, file) = split_path(without_extension(template.path()));
            // `network/template.yaml` is known by its folder.
            let name = Some(words(file)).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| words(&folder[parent(folder).len()..]));
            if let Some(longest) = name.iter().max_by_key(|word| word.len()) {
                index.by_word.entry((template.artifact_key, longest.clone())).or_default().push(at);
            }
            index.by_folder.entry((template.artifact_key, folder)).or_default().push(at);
            index.names.push(name);
        }
        index
    }

    /// The templates whose name is in the file's name or folder, the longest names only. Failing that, as for
    /// `parameters/prod.json`, those in the file's folder or the one above.
    fn candidates(&self, file: &ParameterFile) -> Vec<usize> {
        let folder = split_path(&file.path).0;
        let own = words(&without_extension(&file.path)[parent(folder).len()..]);
        let lists = own.iter().filter_map(|word| self.by_word.get(&(file.artifact_key, word.clone())));
        let mut named: Vec<_> =
            lists.flatten().copied().take(20 * MOST_CANDIDATES).filter(|at| self.names[*at].is_subset(&own)).collect();
        let longest = named.iter().map(|at| self.names[*at].len()).max();
        named.retain(|at| Some(self.names[*at].len()) == longest);
        let beside =
            [folder, parent(folder)].into_iter().find_map(|folder| self.by_folder.get(&(file.artifact_key, folder)));
        let beside = beside.filter(|beside| beside.len() <= MOST_CANDIDATES).cloned().unwrap_or_default();
        let both: Vec<_> = named.iter().copied().filter(|at| beside.contains(at)).collect();
        // A longer name, such as `shop-new-vpc-parameters`, means some template that it does not fit.
        let is_bare =
            words(split_path(without_extension(&file.path)).1).iter().filter(|word| !word.starts_with("param")).count()
                <= 1;
        let candidates = [both, named, if is_bare { beside } else { Vec::new() }]
            .into_iter()
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        if candidates.len() <= MOST_CANDIDATES { candidates } else { Vec::new() }
    }
}
