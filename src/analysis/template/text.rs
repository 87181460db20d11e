//! Text that is held in memory, or mapped from its file.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::{Mmap, MmapOptions};

/// Copying a large estate into memory takes a fifth of its whole review; mapping it takes next to nothing.
#[derive(Debug)]
pub struct Text(Storage);

#[derive(Debug)]
enum Storage {
    Owned(String),
    /// Valid UTF-8 from end to end.
    Mapped(Mmap),
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Storage::Owned(text))
    }
}

impl Text {
    /// UTF-8, or whatever a byte order mark says.
    pub fn decode(bytes: &[u8]) -> Self {
        encoding_rs::UTF_8.decode(bytes).0.into_owned().into()
    }

    /// As `decode`, for the first `size` bytes of a file.
    pub fn map(file: &File, size: usize) -> io::Result<Self> {
        // SAFETY: a file must not be rewritten while it is mapped. Only the command line maps files, those of the
        // folders that it is told to review, and `docs/limits.md` says so. The App reads what it downloads.
        let bytes = unsafe { MmapOptions::new().len(size).populate().map(file) }?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        Ok(if std::ptr::eq(text.as_bytes(), &*bytes) { Self(Storage::Mapped(bytes)) } else { text.into_owned().into() })
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match &self.0 {
            Storage::Owned(text) => text,
            // SAFETY: `map` keeps only bytes that the decoder handed back as a `str`, whole.
            Storage::Mapped(bytes) => unsafe { std::str::from_utf8_unchecked(bytes) },
        }
    }
}
