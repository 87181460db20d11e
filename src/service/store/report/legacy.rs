//! Recovers the stacks and pull requests in a row from before schema 3, which holds only sentences. Those releases
//! wrote `STACK in OWNER/NAME` and `OWNER/NAME#NUMBER`, and put each between backticks within a sentence.
//!
//! Whatever has such a form is taken for another repository's, since hiding too much does less harm than too little.
//! No other code may read a sentence.

use crate::analysis::report::{Message, Origin, Part, PullRequestRef, StackRef};

/// The end of a long name may have been cut off, and marked with an ellipsis.
fn is_repository(text: &str) -> bool {
    let is_name = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.…".contains(c));
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

fn foreign_stack(label: &str) -> Option<StackRef> {
    let (name, repository) = label.rsplit_once(" in ").filter(|(_, repository)| is_repository(repository))?;
    Some(StackRef { name: name.to_owned(), origin: Origin::Repository(repository.to_owned()) })
}

fn pull_request(label: &str) -> Option<PullRequestRef> {
    let (repository, digits) = label.rsplit_once('#').filter(|(repository, _)| is_repository(repository))?;
    let number = digits.parse().ok().filter(|number: &i64| number.to_string() == digits)?;
    Some(PullRequestRef { repository: repository.to_owned(), number })
}

/// Any label but another repository's stack is kept whole as a name, so that it reads as it did.
pub fn stack(label: &str) -> StackRef {
    foreign_stack(label).unwrap_or_else(|| StackRef::reviewed(label))
}

pub fn message(sentence: &str) -> Message {
    if !sentence.matches('`').count().is_multiple_of(2) {
        return sentence.into();
    }
    let part = |(index, piece): (usize, &str)| match (index % 2, foreign_stack(piece), pull_request(piece)) {
        (0, ..) => Part::Text(piece.to_owned()),
        (_, Some(stack), _) => Part::Stack(stack),
        (_, _, Some(pull)) => Part::PullRequest(pull),
        _ => Part::Text(format!("`{piece}`")),
    };
    Message(sentence.split('`').enumerate().map(part).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repositories(sentence: &str) -> Vec<String> {
        let message = message(sentence);
        assert_eq!(message.to_string(), sentence);
        let repository = |part| match part {
            Part::Stack(StackRef { origin: Origin::Repository(repository), .. })
            | Part::PullRequest(PullRequestRef { repository, .. }) => Some(repository),
            _ => None,
        };
        message.0.into_iter().filter_map(repository).collect()
    }

    #[test]
    fn names_of_other_repositories_are_found_and_the_sentence_reads_the_same() {
        assert_eq!(repositories("`web in acme/site` and `till in old/vau…` import it."), ["acme/site", "old/vau…"]);
        assert_eq!(repositories("The open pull request `acme/vault#12` drops `a`."), ["acme/vault"]);
        for plain in
            ["`Parent/Child` in a/b", "`not in https://a/b`", "`a/b#c`", "`web on the target branch`", "a ` alone"]
        {
            assert_eq!(repositories(plain), [""; 0], "{plain}");
        }
        assert_eq!(stack("till in acme/vault").origin, Origin::Repository("acme/vault".into()));
        assert_eq!(stack("Parent/Child"), StackRef::reviewed("Parent/Child"));
    }
}
