//! The files of an artifact that a review needs, from a folder, a zip or a single file. Assets are never read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use super::template::{self, Source, Text};
use super::{InputError, limits};

pub const MANIFEST: &str = "manifest.json";
/// Holds the output of `git rev-parse HEAD`.
pub const COMMIT_FILE: &str = "stackseam-commit";
/// CDK writes a file of this name into every cloud assembly.
pub const ASSEMBLY_MARK: &str = "cdk.out";

/// A smaller file is not worth a mapping of its own.
const MAPPED_BYTES: u64 = 32 * 1024;

#[derive(Debug, Clone, Default)]
pub struct Bundle {
    pub name: String,
    /// The workflow that uploaded it, where that is known. A name tells artifacts apart only within one workflow.
    pub workflow: Option<String>,
    pub files: BTreeMap<String, Arc<Source>>,
}

/// The folder, with its closing slash, and the name of a file.
pub fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// A relative path as seen from `folder`, unless it leads out of the artifact.
pub fn join_path(folder: &str, relative: &str) -> Option<String> {
    let mut steps = Vec::new();
    for step in folder.split('/').chain(relative.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()?),
            _ => steps.push(step),
        }
    }
    Some(steps.join("/"))
}

fn is_skipped(name: &str) -> bool {
    let asset = name.strip_prefix("asset.").and_then(|rest| rest.get(..32));
    matches!(name, "node_modules" | ".git" | "__MACOSX")
        || asset.is_some_and(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_candidate(path: &str) -> bool {
    let name = split_path(path).1;
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let known = ["json", "yaml", "yml", "template"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    (known || [COMMIT_FILE, ASSEMBLY_MARK].contains(&name)) && !path.split('/').any(is_skipped)
}

impl Bundle {
    /// Reads a folder, a zip or one template. `budget` is how many bytes the side may still read.
    pub fn open(path: &Path, budget: &mut u64) -> Result<Self, InputError> {
        let name = path.display().to_string();
        if path.is_dir() {
            return Self::from_folder(&name, path, budget);
        }
        let file = File::open(path).map_err(|error| InputError::new(&name, error))?;
        Self::from_file(&name, file, budget)
    }

    /// Reads a zip or one template; the first bytes say which.
    pub fn from_file(name: &str, mut file: File, budget: &mut u64) -> Result<Self, InputError> {
        let failed = |error: io::Error| InputError::new(name, error);
        let mut start = Vec::new();
        file.by_ref().take(2).read_to_end(&mut start).map_err(failed)?;
        if start == b"PK" || name.to_ascii_lowercase().ends_with(".zip") {
            file.rewind().map_err(failed)?;
            return Self::from_zip(name, file, budget);
        }
        let path = name.rsplit(['/', '\\']).next().unwrap_or(name);
        let mut reader = Collector::new(name, [], budget);
        reader.read(path, start.as_slice().chain(file))?;
        Ok(reader.bundle)
    }

    fn from_folder(name: &str, folder: &Path, budget: &mut u64) -> Result<Self, InputError> {
        let walk = walkdir::WalkDir::new(folder).follow_links(true).into_iter();
        let wanted =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_skipped(&entry.file_name().to_string_lossy());
        let mut paths = BTreeMap::new();
        for (count, entry) in walk.filter_entry(wanted).enumerate() {
            if count >= limits::ENTRIES {
                return Err(too_many_entries(name));
            }
            let entry = match entry {
                Ok(entry) => entry,
                // A link that dangles or loops leads to no template that is not found otherwise.
                Err(error) if error.io_error().is_none_or(|it| it.kind() == io::ErrorKind::NotFound) => continue,
                Err(error) => return Err(InputError::new(name, error)),
            };
            let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy();
            let path = relative.replace('\\', "/");
            if entry.file_type().is_file() && is_candidate(&path) {
                paths.insert(path, entry.into_path());
            }
        }
        let mut reader = Collector::new(name, paths.keys(), budget);
        for (path, on_disk) in &paths {
            let failed = |error: io::Error| InputError::new(path, error).within(name);
            let file = File::open(on_disk).map_err(failed)?;
            match file.metadata().map_err(failed)?.len() {
                ..MAPPED_BYTES => reader.read(path, file)?,
                size => reader.add(path, |most| Ok((Text::map(&file, size.min(most) as usize)?, size.min(most))))?,
            }
        }
        Ok(reader.bundle)
    }

    fn from_zip(name: &str, file: File, budget: &mut u64) -> Result<Self, InputError> {
        let damaged = |error: zip::result::ZipError| InputError::new(name, format!("the zip is damaged: {error}"));
        if file.metadata().is_ok_and(|it| it.len() > limits::ARCHIVE_BYTES) {
            return Err(template::too_large(name, limits::ARCHIVE_BYTES));
        }
        // The zip reader holds the whole index in memory before it can be asked how long that is.
        let index_budget = std::cell::Cell::new(limits::ARCHIVE_INDEX_BYTES);
        let archive = zip::ZipArchive::new(Metered { inner: BufReader::new(file), left: &index_budget });
        if index_budget.replace(u64::MAX) == 0 || archive.as_ref().is_ok_and(|it| it.len() > limits::ENTRIES) {
            return Err(too_many_entries(name));
        }
        let mut archive = archive.map_err(damaged)?;
        let entries = (0..archive.len()).filter_map(|index| {
            let entry = archive.name_for_index(index)?.ok()?;
            let path = join_path("", &entry).filter(|path| is_candidate(path) && !entry.ends_with('/'))?;
            Some((path, index))
        });
        let paths: BTreeMap<String, usize> = entries.collect();
        let mut reader = Collector::new(name, paths.keys(), budget);
        for (path, index) in &paths {
            reader.read(path, archive.by_index(*index).map_err(damaged)?)?;
        }
        Ok(reader.bundle)
    }

    /// The commit that the artifact says it was built from.
    #[cfg(feature = "service")]
    pub fn stated_commit(&self) -> Option<&str> {
        let file = self.files.values().find(|file| split_path(&file.path).1 == COMMIT_FILE)?;
        Some(file.text.trim())
            .filter(|sha| matches!(sha.len(), 40 | 64) && sha.bytes().all(|it| it.is_ascii_hexdigit()))
    }
}

fn too_many_entries(name: &str) -> InputError {
    let index = limits::mebibytes(limits::ARCHIVE_INDEX_BYTES);
    let limit = format!("more than {} files, or {index} of file names, which is the limit", limits::ENTRIES);
    InputError::new(name, format!("it holds {limit}; leave the assets out"))
}

/// Ends the input once `left` bytes have been read.
struct Metered<'a, R> {
    inner: R,
    left: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.by_ref().take(self.left.get()).read(buffer)?;
        self.left.set(self.left.get() - count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

/// Reads files within the limits, and keeps those that can matter.
struct Collector<'a> {
    bundle: Bundle,
    /// Folders that hold a manifest.
    assemblies: BTreeSet<&'a str>,
    budget: &'a mut u64,
}

impl<'a> Collector<'a> {
    fn new(name: &str, paths: impl IntoIterator<Item = &'a String>, budget: &'a mut u64) -> Self {
        let manifests = paths.into_iter().map(|path| split_path(path)).filter(|(_, name)| *name == MANIFEST);
        let assemblies = manifests.map(|(folder, _)| folder).collect();
        Self { bundle: Bundle { name: name.to_owned(), ..Bundle::default() }, assemblies, budget }
    }

    fn read(&mut self, path: &str, content: impl Read) -> Result<(), InputError> {
        self.add(path, |most| {
            let mut bytes = Vec::new();
            let size = content.take(most).read_to_end(&mut bytes)?;
            Ok((Text::decode(&bytes), size as u64))
        })
    }

    /// `load` gives the text of at most so many bytes, and how many those were.
    fn add(&mut self, path: &str, load: impl FnOnce(u64) -> io::Result<(Text, u64)>) -> Result<(), InputError> {
        let (folder, name) = split_path(path);
        let in_assembly = self.assemblies.contains(folder);
        if in_assembly && name == "tree.json" {
            return Ok(());
        }
        let describes = name == MANIFEST || [".metadata.json", ".assets.json"].iter().any(|it| name.ends_with(it));
        let limit = if in_assembly && describes { limits::MANIFEST_BYTES } else { limits::TEMPLATE_BYTES };
        let (text, size) = load(limit + 1).map_err(|error| {
            InputError::new(path, format!("the file is damaged or unreadable: {error}")).within(&self.bundle.name)
        })?;
        *self.budget = self.budget.checked_sub(size).ok_or_else(|| {
            let limit = limits::mebibytes(limits::SIDE_BYTES);
            InputError::new(
                &self.bundle.name,
                format!("the JSON and YAML files add up to more than {limit}, which is the limit"),
            )
        })?;
        let source = Source::of(path, text);
        let needed = [COMMIT_FILE, ASSEMBLY_MARK].contains(&name)
            || in_assembly && (describes || name.contains(".template."))
            || template::may_be_template(&source.text);
        if size > limit && (needed || name.contains(".template")) {
            return Err(template::too_large(path, limit).within(&self.bundle.name));
        }
        if needed {
            self.bundle.files.insert(path.to_owned(), Arc::new(source));
        }
        Ok(())
    }
}
