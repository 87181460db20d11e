//! The texts of one artifact that can matter, read within the limits.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::Arc;

use super::known::{Examined, KnownFile, KnownFiles, SharedParse};
use super::named::NamedFiles;
use super::path::{ASSEMBLY_MARK, COMMIT_FILE, MANIFEST, file_name, join_path, split_path};
use super::tools;
use crate::analysis::error::InputError;
use crate::analysis::limits;
use crate::analysis::template::{Marks, Source};
use crate::analysis::text::digest;

const PIECE_BYTES: u64 = 1024 * 1024;
pub const LFS_POINTER: &[u8] = b"version https://git-lfs";
/// How a file starts whose content Git LFS or git-crypt holds.
const PLACEHOLDER_MARKS: [&[u8]; 2] = [LFS_POINTER, b"\0GITCRYPT"];

#[derive(Debug, Clone, Default)]
pub struct Bundle {
    /// The artifact's name, or the path given on the command line.
    pub name: String,
    /// The workflow that uploaded it, where that is known. A name tells artifacts apart only within one workflow.
    pub workflow: Option<String>,
    /// Where its files lie on disk, as `TemplateFile::folder` has it.
    pub folder: Option<String>,
    pub files: BTreeMap<String, Arc<Source>>,
    /// The trees of the files that other commits' bundles may have too.
    pub parses: BTreeMap<String, SharedParse>,
    /// As `NamedFiles::aliases` gives them.
    pub aliases: BTreeMap<String, String>,
    /// A digest of each file that is only a pointer of Git LFS, or is encrypted by git-crypt.
    pub placeholders: BTreeMap<String, String>,
    /// The stacks of these templates have since moved to another artifact, and so are none of this one's.
    pub moved_out: Vec<String>,
    /// The paths of the files that were read and not kept.
    pub other_files: Vec<String>,
    /// These templates are an earlier commit's. They stand in for files that are no templates any more.
    pub lent_files: Vec<String>,
}

impl Bundle {
    /// `bytes_left` is how much more the side may read, and is lowered by what this reads.
    pub fn read(
        name: &str,
        folder: Option<String>,
        from: &mut impl NamedFiles,
        bytes_left: &mut u64,
    ) -> Result<Self, InputError> {
        Self::read_changes(name, folder, from, bytes_left, &mut KnownFiles::default())
    }

    /// Reads only the files that `known` lacks, and leaves this bundle's files in it.
    pub fn read_changes(
        name: &str,
        folder: Option<String>,
        from: &mut impl NamedFiles,
        bytes_left: &mut u64,
        known: &mut KnownFiles,
    ) -> Result<Self, InputError> {
        let paths = from.paths();
        known.0.retain(|path, _| paths.binary_search(path).is_ok());
        let manifests = paths.iter().map(|path| split_path(path)).filter(|(_, file)| *file == MANIFEST);
        let assemblies: BTreeSet<_> = manifests.map(|(folder, _)| folder).collect();
        let mut bundle = Self { name: name.to_owned(), folder, aliases: from.aliases(), ..Self::default() };
        for path in &paths {
            let (in_assembly, content_id) = (assemblies.contains(split_path(path).0), from.content_id(path));
            let is_same =
                |file: &&KnownFile| Some(&file.content_id) == content_id.as_ref() && file.in_assembly == in_assembly;
            let Examined { size, source, placeholder } = match known.0.get(path).filter(is_same) {
                Some(file) => file.examined.clone(),
                None => {
                    let examined = examine(from, path, in_assembly, *bytes_left).map_err(|error| error.within(name))?;
                    let file = |content_id| KnownFile {
                        content_id,
                        in_assembly,
                        examined: examined.clone(),
                        parse: Arc::default(),
                    };
                    known.0.extend(content_id.map(|content_id| (path.clone(), file(content_id))));
                    examined
                }
            };
            charge(bytes_left, size, name, path)?;
            bundle.placeholders.extend(placeholder.map(|digest| (path.clone(), digest)));
            if let Some(source) = source {
                bundle.files.insert(path.clone(), source);
                bundle.parses.extend(known.0.get(path).map(|file| (path.clone(), file.parse.clone())));
            } else {
                bundle.other_files.push(path.clone());
            }
        }
        bundle.add_included_files(from, &paths.into_iter().collect(), bytes_left)?;
        Ok(bundle)
    }

    /// A file that a samconfig includes can have any name and shape, so only that mention tells it from others.
    fn add_included_files(
        &mut self,
        from: &mut impl NamedFiles,
        paths: &BTreeSet<String>,
        bytes_left: &mut u64,
    ) -> Result<(), InputError> {
        let samconfigs = self.files.values().filter(|source| tools::is_samconfig(&source.path));
        let mut pending: Vec<_> = samconfigs.flat_map(|source| tools::included_files(source)).collect();
        let mut seen = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if !paths.contains(&path) || !seen.insert(path.clone()) {
                continue;
            }
            let Content { source, size, .. } = read(from, &path, limits::TOOL_FILE_BYTES, 0)
                .map_err(|error| InputError::unreadable(&path, &error).within(&self.name))?;
            charge(bytes_left, size, &self.name, &path)?;
            if size <= limits::TOOL_FILE_BYTES {
                pending.extend(tools::included_files(&source));
                self.files.insert(path, source);
            }
        }
        Ok(())
    }

    /// Whether a review sees the same in both.
    pub fn has_same_files(&self, other: &Self) -> bool {
        let is_same =
            |(one, other): (&Arc<Source>, &Arc<Source>)| Arc::ptr_eq(one, other) || one.text() == other.text();
        self.aliases == other.aliases
            && self.files.keys().eq(other.files.keys())
            && self.files.values().zip(other.files.values()).all(is_same)
    }

    /// The path of the file that `relative` names, as seen from `folder`.
    pub fn find(&self, folder: &str, relative: &str) -> Option<String> {
        let mut path = join_path(folder, relative)?;
        if !self.aliases.is_empty() {
            path = path.split('/').fold(String::new(), |walked, step| {
                let next = if walked.is_empty() { step.to_owned() } else { format!("{walked}/{step}") };
                self.aliases.get(&next).cloned().unwrap_or(next)
            });
        }
        self.files.contains_key(&path).then_some(path)
    }
}

/// Reads a file, and keeps it if a review may need it.
fn examine(from: &mut impl NamedFiles, path: &str, in_assembly: bool, bytes_left: u64) -> Result<Examined, InputError> {
    let file = file_name(path);
    let is_other_toml = file.ends_with(".toml") && !tools::is_samconfig(path);
    // CDK's construct tree is the largest file of an assembly, and no rule needs it.
    if in_assembly && file == "tree.json" || is_other_toml {
        return Ok(Examined { size: 0, source: None, placeholder: None });
    }
    let describes_assembly =
        in_assembly && (file == MANIFEST || [".metadata.json", ".assets.json"].iter().any(|end| file.ends_with(end)));
    let limit = if describes_assembly { limits::MANIFEST_BYTES } else { limits::TEMPLATE_BYTES };
    let is_stack = in_assembly && !describes_assembly && file.contains(".template.");
    let read = match from.on_disk(path).filter(|_| is_stack) {
        Some(file) => file.metadata().map(|metadata| Content {
            source: Arc::new(Source::on_disk(path, file.to_owned())),
            size: metadata.len().min(limit + 1),
            may_be_template: true,
            placeholder: None,
        }),
        None => read(from, path, limit, bytes_left),
    };
    let Content { source, size, may_be_template, placeholder } =
        read.map_err(|error| InputError::unreadable(path, &error))?;
    let is_needed = [COMMIT_FILE, ASSEMBLY_MARK].contains(&file) || describes_assembly || is_stack || may_be_template;
    if size > limit && (is_needed || file.contains(".template")) {
        return Err(InputError::too_large(path, limit));
    }
    if size > limits::TOOL_FILE_BYTES && !is_needed && tools::surely_declares_stacks(&source) {
        return Err(InputError::too_large(path, limits::TOOL_FILE_BYTES));
    }
    let is_kept = is_needed || size <= limits::TOOL_FILE_BYTES && tools::is_tool_file(&source);
    Ok(Examined { size, source: is_kept.then_some(source), placeholder })
}

fn charge(bytes_left: &mut u64, size: u64, artifact: &str, path: &str) -> Result<(), InputError> {
    *bytes_left = bytes_left.checked_sub(size).ok_or_else(|| InputError::over_total(artifact, path))?;
    Ok(())
}

struct Content {
    /// Of a file past its limit, this is only the start.
    source: Arc<Source>,
    size: u64,
    may_be_template: bool,
    placeholder: Option<String>,
}

/// A file past `limit` is not kept, but up to `most` bytes of it are searched, so that no template is skipped unseen.
fn read(from: &mut impl NamedFiles, path: &str, limit: u64, most: u64) -> io::Result<Content> {
    let (mut file, mut bytes) = (from.open(path)?, Vec::new());
    let mut size = file.by_ref().take(limit + 1).read_to_end(&mut bytes)? as u64;
    let source = Arc::new(Source::decode(path, &bytes));
    let placeholder = PLACEHOLDER_MARKS.iter().any(|mark| bytes.starts_with(mark)).then(|| digest([source.text()]));
    let mut marks = Marks::in_text(source.text().as_bytes());
    while size > limit && size <= most && !marks.suggest_template() {
        // A mark may lie across two pieces.
        bytes.drain(..bytes.len().saturating_sub(Marks::LONGEST));
        match file.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes)? {
            0 => break,
            more => size += more as u64,
        }
        marks = marks.and_in_raw(&bytes);
    }
    Ok(Content { source, size, may_be_template: marks.suggest_template(), placeholder })
}
