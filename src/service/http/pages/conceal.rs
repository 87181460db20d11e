//! A stored review may name stacks and pull requests of other repositories. This takes out those that its present
//! reader cannot read. Whatever has the form of such a name goes unless it is known to be readable, so that a repository
//! stays hidden when it has since been renamed or removed.

use std::collections::HashSet;

use serde_json::Value;

use super::visit::Visit;
use crate::service::model::Repository;

const STACK: &str = "a stack in another repository";
const PULL_REQUEST: &str = "in another repository";

pub struct Concealer {
    readable: HashSet<String>,
}

/// `owner/name`, whose end may have been cut off.
fn is_repository(text: &str) -> bool {
    let is_name = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.…".contains(c));
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

impl Concealer {
    /// For text from `shown`, a repository that the viewer can read.
    pub async fn new(visit: &Visit, shown: &Repository) -> anyhow::Result<Self> {
        let listed = visit.app.store.repository_names(&visit.viewer.repositories).await?;
        Ok(Self { readable: listed.into_iter().chain([shown.full_name.clone()]).collect() })
    }

    /// The analysis writes `STACK in OWNER/NAME` and `OWNER/NAME#NUMBER`.
    fn stand_in(&self, name: &str) -> Option<&'static str> {
        let is_hidden = |repository: &str| is_repository(repository) && !self.readable.contains(repository);
        if name.rsplit_once(" in ").is_some_and(|(_, repository)| is_hidden(repository)) {
            return Some(STACK);
        }
        name.rsplit_once('#').is_some_and(|(repository, _)| is_hidden(repository)).then_some(PULL_REQUEST)
    }

    /// A name alone, or a sentence with names between backticks.
    pub fn text(&self, text: &str) -> String {
        if let Some(words) = self.stand_in(text) {
            return words.to_owned();
        }
        let shown = text.split('`').enumerate().map(|(at, part)| match (at % 2, self.stand_in(part)) {
            (0, _) => part.to_owned(),
            (_, Some(words)) => words.to_owned(),
            (_, None) => format!("`{part}`"),
        });
        if text.matches('`').count().is_multiple_of(2) { shown.collect() } else { text.to_owned() }
    }

    /// Goes through every string, so that a field that reports gain later is covered too. True if any changed.
    pub fn report(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => {
                let shown = self.text(text);
                std::mem::replace(text, shown) != *text
            }
            Value::Array(items) => {
                items.iter_mut().map(|item| self.report(item)).filter(|changed| *changed).count() > 0
            }
            Value::Object(fields) => {
                let changed =
                    fields.values_mut().map(|field| self.report(field)).filter(|changed| *changed).count() > 0;
                if changed {
                    // CloudFormation's own words have the same names in them, with nothing to mark them.
                    fields.remove("refusal");
                }
                changed
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_to_be_readable_stays() {
        let concealer = Concealer { readable: HashSet::from(["acme/site".to_owned()]) };
        for (text, shown) in [
            ("till in acme/vault", STACK),
            (
                "`web in acme/site` and `till in former-name/vau…` import it.",
                "`web in acme/site` and a stack in another repository import it.",
            ),
            (
                "The open pull request `acme/vault#12` drops `a`.",
                "The open pull request in another repository drops `a`.",
            ),
        ] {
            assert_eq!(concealer.text(text), shown);
        }
        for kept in ["Parent/Child", "`acme/site#3` drops it", "not in the artifact: https://a/b", "a ` alone"] {
            assert_eq!(concealer.text(kept), kept);
        }
    }
}
