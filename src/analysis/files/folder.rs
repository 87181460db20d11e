//! A folder on disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::named::{NamedFiles, too_many_entries};
use super::path::{is_candidate, is_skipped};
use crate::analysis::error::InputError;
use crate::analysis::limits;

pub struct Folder(BTreeMap<String, PathBuf>);

impl Folder {
    pub fn list(name: &str, folder: &Path) -> Result<Self, InputError> {
        let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !is_skipped(&entry.file_name().to_string_lossy());
        let mut files = BTreeMap::new();
        for (count, entry) in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_wanted).enumerate() {
            if count >= limits::ENTRIES {
                return Err(too_many_entries(name));
            }
            let entry = match entry {
                Ok(entry) => entry,
                // A link that dangles or loops leads to no template that is not found otherwise.
                Err(error) if error.io_error().is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound) => continue,
                Err(error) => return Err(InputError::new(name, error)),
            };
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/");
            if entry.file_type().is_file() && is_candidate(&path) {
                files.insert(path, entry.into_path());
            }
        }
        Ok(Self(files))
    }
}

impl NamedFiles for Folder {
    fn paths(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    fn open(&mut self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(File::open(&self.0[path])?))
    }

    fn on_disk(&self, path: &str) -> Option<&Path> {
        Some(&self.0[path])
    }
}
