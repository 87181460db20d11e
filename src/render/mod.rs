//! A report, a graph or a rule as text for a person or another tool. Each format escapes users' text for itself.

pub mod graph;
pub mod markdown;
pub mod reference;
pub mod sarif;
pub mod text;
pub mod wording;
pub mod workflow;

#[cfg(test)]
pub mod samples;

pub use wording::{annotation, is_for_the_plan};

use crate::analysis::report::{Finding, Location, Which};

/// A location's file as the command line named it. A lone template is its own artifact.
fn path(location: &Location) -> String {
    let artifact = location.artifact.replace('\\', "/");
    let artifact = artifact.trim_start_matches("./").trim_end_matches('/');
    match artifact {
        "" | "." => location.file.clone(),
        _ if artifact.rsplit('/').next() == Some(&location.file) => artifact.to_owned(),
        _ => format!("{artifact}/{}", location.file),
    }
}

/// The file and line for a tool that can point only into the head's checkout.
fn place_in_head(finding: &Finding) -> Option<(String, usize)> {
    let in_template = || finding.locations.iter().find(|it| it.side == Which::Head).map(|it| (path(it), it.line));
    finding.source.as_ref().map(|it| (it.file.clone(), it.line)).or_else(in_template)
}

fn side_name(side: Which) -> &'static str {
    match side {
        Which::Base => "base",
        Which::Head => "head",
    }
}

/// A line of code as `text::printable` gives it, but with its tabs.
pub fn printable_code(line: &str) -> String {
    line.split('\t').map(crate::analysis::text::printable).collect::<Vec<_>>().join("\t")
}
