//! A zip, which is read in place and never unpacked to disk.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::rc::Rc;

use zip::ZipArchive;

use super::named::{NamedFiles, too_many_entries};
use super::path::{is_candidate, join_path};
use crate::analysis::error::InputError;
use crate::analysis::limits;

pub struct Archive {
    zip: ZipArchive<Metered<BufReader<File>>>,
    /// From a path to the index of its entry.
    entries: BTreeMap<String, usize>,
}

impl Archive {
    pub fn list(name: &str, file: File) -> Result<Self, InputError> {
        if file.metadata().is_ok_and(|metadata| metadata.len() > limits::ARCHIVE_BYTES) {
            return Err(InputError::too_large(name, limits::ARCHIVE_BYTES));
        }
        // The zip reader holds the whole index in memory before it can be asked how long that is.
        let bytes_left = Rc::new(Cell::new(limits::ARCHIVE_INDEX_BYTES));
        let zip = ZipArchive::new(Metered { inner: BufReader::new(file), bytes_left: bytes_left.clone() });
        if bytes_left.replace(u64::MAX) == 0 || zip.as_ref().is_ok_and(|zip| zip.len() > limits::ENTRIES) {
            return Err(too_many_entries(name));
        }
        let zip = zip.map_err(|error| InputError::new(name, format!("the zip is damaged: {error}")))?;
        let entries = (0..zip.len()).filter_map(|index| {
            let entry = zip.name_for_index(index)?.ok()?;
            let path = join_path("", &entry).filter(|path| is_candidate(path) && !entry.ends_with('/'))?;
            Some((path, index))
        });
        Ok(Self { entries: entries.collect(), zip })
    }
}

impl NamedFiles for Archive {
    fn paths(&self) -> Vec<String> {
        self.entries.keys().cloned().collect()
    }

    fn open(&mut self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.zip.by_index(self.entries[path])?))
    }
}

/// Ends the input once `bytes_left` have been read.
struct Metered<R> {
    inner: R,
    bytes_left: Rc<Cell<u64>>,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.by_ref().take(self.bytes_left.get()).read(buffer)?;
        self.bytes_left.set(self.bytes_left.get() - count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Metered<R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
