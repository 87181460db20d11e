//! Standard output.

use std::io::{self, BufWriter, Write};

use anyhow::Context as _;

type Stdout = BufWriter<anstream::AutoStream<io::StdoutLock<'static>>>;

/// Colour follows the terminal and `NO_COLOR`. A reader that stops early, as `head` does, changes nothing.
pub fn print(write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

/// JSON escapes only the first 32 control characters; the others would be stripped as styles or reach a terminal.
pub fn json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    let mut written = 0;
    for (offset, c) in text.char_indices().filter(|(_, c)| ('\u{7f}'..='\u{9f}').contains(c)) {
        write!(out, "{}\\u{:04x}", &text[written..offset], u32::from(c))?;
        written = offset + c.len_utf8();
    }
    writeln!(out, "{}", &text[written..])
}
