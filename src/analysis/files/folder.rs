//! A folder on disk.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::named::{NamedFiles, too_many_entries};
use super::path::{is_candidate, is_skipped};
use crate::analysis::error::InputError;
use crate::analysis::limits;

#[derive(Default)]
pub struct Folder {
    files: BTreeMap<String, PathBuf>,
    aliases: BTreeMap<String, String>,
}

impl Folder {
    /// Lists each folder once, however many symbolic links lead to it. Links are followed last, so that a folder keeps
    /// its own path.
    pub fn list(name: &str, top: &Path) -> Result<Self, InputError> {
        let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !is_skipped(&entry.file_name().to_string_lossy());
        let (mut listing, mut count) = (Self::default(), 0);
        let mut listed_at: BTreeMap<PathBuf, String> = BTreeMap::new();
        let real_top = top.canonicalize().map_err(|error| InputError::new(name, error))?;
        let mut pending = VecDeque::from([(String::new(), real_top)]);
        while let Some((start, real)) = pending.pop_front() {
            let mut walk = WalkDir::new(&real).sort_by_file_name().into_iter().filter_entry(is_wanted);
            while let Some(entry) = walk.next() {
                count += 1;
                if count > limits::ENTRIES {
                    return Err(too_many_entries(name));
                }
                let entry = entry.map_err(|error| InputError::new(name, error))?;
                let below =
                    entry.path().strip_prefix(&real).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/");
                let path = format!("{start}/{below}").trim_matches('/').to_owned();
                if entry.file_type().is_dir() {
                    if let Some(first) = listed_at.get(entry.path()) {
                        listing.aliases.insert(path, first.clone());
                        walk.skip_current_dir();
                    } else {
                        listed_at.insert(entry.into_path(), path);
                    }
                } else if entry.path_is_symlink() && entry.path().is_dir() {
                    pending.extend(entry.path().canonicalize().ok().map(|target| (path, target)));
                } else if is_candidate(&path) && entry.path().is_file() {
                    // A link that dangles or points at itself is neither a folder nor a file.
                    listing.files.insert(path, entry.into_path());
                }
            }
        }
        Ok(listing)
    }
}

impl NamedFiles for Folder {
    fn paths(&self) -> Vec<String> {
        self.files.keys().cloned().collect()
    }

    fn open(&mut self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(File::open(&self.files[path])?))
    }

    fn on_disk(&self, path: &str) -> Option<&Path> {
        Some(&self.files[path])
    }

    fn aliases(&self) -> BTreeMap<String, String> {
        self.aliases.clone()
    }
}
