//! What several parts of GitHub's API have in common.

use serde::Deserialize;

/// Escapes text for use as one segment of a path, or as one value of a query.
pub fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

#[derive(Debug, Clone, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    pub kind: UserKind,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum UserKind {
    Organization,
    Bot,
    #[default]
    #[serde(other)]
    Person,
}

/// An object of which only the id is read.
#[derive(Deserialize)]
pub struct Identified<Id> {
    pub id: Id,
}
