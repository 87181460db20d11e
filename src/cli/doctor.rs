//! Prints what `stackseam doctor` found.

use std::io::Write;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use super::output::print;
use crate::analysis::report::Severity;
use crate::analysis::text::printable;
use crate::render::styles::style;
use crate::service::doctor::{self, Diagnosis, Grade};

pub fn run() -> anyhow::Result<ExitCode> {
    let found = doctor::examine()?;
    print(|out| {
        for Diagnosis { grade, topic, seen, remedy } in &found {
            let (word, look): (_, Style) = match grade {
                Grade::Ok => ("ok", AnsiColor::Green.on_default()),
                Grade::Warning => ("warning", style(Severity::Warning)),
                Grade::Fault => ("fault", style(Severity::Error)),
            };
            writeln!(out, "{look}{word:<8}{look:#}{topic:<15}{}", printable(seen))?;
            if !remedy.is_empty() {
                writeln!(out, "{:<23}{}", "", printable(remedy))?;
            }
        }
        Ok(())
    })?;
    Ok(ExitCode::from(u8::from(found.iter().any(|diagnosis| diagnosis.grade == Grade::Fault))))
}
