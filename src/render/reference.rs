//! The catalogue for reading: `stackseam explain` and `docs/rules.md`.

use std::io::{self, Write};

use super::styles::{BOLD, style};
use crate::analysis::report::catalogue::{self, Rule};

pub fn list(out: &mut impl Write) -> io::Result<()> {
    let width = catalogue::ALL.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    for rule in catalogue::ALL {
        let (style, severity) = (style(rule.severity), rule.severity.name());
        writeln!(out, "{BOLD}{:width$}{BOLD:#}  {style}{severity:7}{style:#}  {}", rule.id, rule.title)?;
    }
    writeln!(out, "\nFor what breaks and the way through: stackseam explain RULE")
}

pub fn explain(out: &mut impl Write, rule: &Rule) -> io::Result<()> {
    let style = style(rule.severity);
    writeln!(out, "{style}{}[{}]{style:#}{BOLD}: {}{BOLD:#}", rule.severity.name(), rule.id, rule.title)?;
    let parts = [
        ("What breaks", rule.breaks.to_owned()),
        ("CloudFormation answers", refusals(rule).join("\n")),
        ("The way through", rule.way_through.to_owned()),
        ("Subject, for `ignore` in the config", rule.subject.to_owned()),
        ("Sources", rule.sources.join("\n")),
    ];
    let mut parts = parts.iter().filter(|(_, text)| !text.is_empty());
    parts.try_for_each(|(heading, text)| writeln!(out, "\n{BOLD}{heading}{BOLD:#}\n{text}"))
}

/// A rule as Markdown, without a heading.
pub fn section(rule: &Rule) -> String {
    let mut blocks = vec![
        format!("**{}.** Usual severity: {}. Subject: {}.", rule.title, rule.severity.name(), rule.subject),
        rule.breaks.to_owned(),
    ];
    let refusals = refusals(rule);
    blocks.extend((!refusals.is_empty()).then(|| format!("```text\n{}\n```", refusals.join("\n"))));
    blocks.push(format!("**The way through.** {}", rule.way_through));
    let sources: Vec<_> = rule.sources.iter().map(|url| format!("- <{url}>")).collect();
    blocks.push(sources.join("\n"));
    blocks.join("\n\n")
}

fn refusals(rule: &Rule) -> Vec<String> {
    let main = rule
        .refusal
        .map(|text| text.replace("{subject}", "NAME").replace("{stack}", "STACK").replace("{consumers}", "STACK"));
    main.into_iter().chain(rule.other_refusals.iter().map(|text| (*text).to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPENING: &str = "# Rules

<!-- Made from src/analysis/report/catalogue. To renew it: STACKSEAM_BLESS=1 cargo test rule_reference -->

An **error** means that the deploy fails, on the evidence at hand. A **warning** means that it fails if something unseen is
true. A **note** is worth knowing. An unknown value never proves an error, and only errors fail a check. An export is *in use*
when a stack imports it on the base side, since that is what is deployed.

The boxes hold CloudFormation's error texts as its users have reported them; AWS does not document them and rewords them at
times. `stackseam explain RULE` prints an entry in the terminal.

| Rule | Usually | Meaning |
| --- | --- | --- |
";

    #[test]
    fn rule_reference_is_current() {
        let rules = || catalogue::ALL.iter();
        let rows =
            rules().map(|rule| format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id, rule.severity.name(), rule.title));
        let sections = rules().map(|rule| format!("\n## {}\n\n{}\n", rule.id, section(rule)));
        let page = OPENING.to_owned() + &rows.chain(sections).collect::<String>();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
        if std::env::var_os("STACKSEAM_BLESS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        let current = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n") == page;
        assert!(current, "docs/rules.md is stale; run: STACKSEAM_BLESS=1 cargo test rule_reference");
    }
}
