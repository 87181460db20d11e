//! `AllowedPattern`, which is in Java's dialect. What cannot be put into ours exactly is not judged.

use std::cell::RefCell;

use fancy_regex::{Regex, RegexBuilder};
use foldhash::HashMap;

use crate::analysis::budget::{Budget, Work};
use crate::analysis::limits;

/// Compiled patterns, and the budget for judging values. Once that is exhausted, values are listed as unchecked.
pub struct Patterns {
    compiled: RefCell<HashMap<String, Option<Regex>>>,
    pub budget: Budget,
}

impl Default for Patterns {
    fn default() -> Self {
        Self { compiled: RefCell::default(), budget: Budget::new(Work::Patterns) }
    }
}

impl Patterns {
    /// Whether the pattern matches the whole value. Gives none if that cannot be told.
    pub fn matches(&self, pattern: &str, value: &str) -> Option<bool> {
        let pattern = Some(pattern).filter(|pattern| pattern.len() <= limits::PATTERN_BYTES)?;
        let mut compiled = self.compiled.borrow_mut();
        if !compiled.contains_key(pattern) {
            self.budget.spend(50).ok()?;
            compiled.insert(pattern.to_owned(), compile(pattern));
        }
        let regex = compiled.get(pattern)?.as_ref().filter(|_| value.len() <= limits::PATTERN_BYTES)?;
        let backtracks = ["(?", "\\1", "++", "*+", "?+", "}+"].iter().any(|mark| pattern.contains(mark));
        self.budget.spend(if backtracks { 25 + value.len() / 4 } else { 1 + value.len() / 64 }).ok()?;
        regex.is_match(value).ok()
    }
}

fn compile(java: &str) -> Option<Regex> {
    let pattern = format!(r"\A(?:{})\z", translate(java)?);
    RegexBuilder::new(&pattern).backtrack_limit(limits::PATTERN_STEPS).delegate_size_limit(1 << 20).build().ok()
}

/// The members of Java's named classes, which are ASCII only.
fn class(name: &str) -> Option<&'static str> {
    Some(match name {
        "d" | "Digit" => "0-9",
        "w" => "0-9A-Za-z_",
        "s" | "Space" => r"\x20\t\n\x0B\x0C\r",
        "Alpha" => "A-Za-z",
        "Alnum" => "0-9A-Za-z",
        "Lower" => "a-z",
        "Upper" => "A-Z",
        "XDigit" => "0-9A-Fa-f",
        "ASCII" => r"\x00-\x7F",
        "Graph" => r"\x21-\x7E",
        "Print" => r"\x20-\x7E",
        "Punct" => r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E",
        _ => return None,
    })
}

fn translate(java: &str) -> Option<String> {
    let literal = |c: char| format!(r"\x{{{:X}}}", u32::from(c));
    let (mut ours, mut rest, mut depth) = (String::new(), java, 0_usize);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => {
                let escaped = rest.chars().next()?;
                rest = &rest[escaped.len_utf8()..];
                let mut name = escaped.to_ascii_lowercase().to_string();
                if name == "p" {
                    let (inside, after) = rest.strip_prefix('{')?.split_once('}')?;
                    (name, rest) = (inside.to_owned(), after);
                }
                match (escaped, class(&name)) {
                    (_, Some(members)) => {
                        ours += &format!("[{}{members}]", if escaped.is_uppercase() { "^" } else { "" })
                    }
                    ('p' | 'P', None) if name.len() <= 2 => ours += &format!(r"\{escaped}{{{name}}}"),
                    ('Q', _) => {
                        let (text, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
                        ours.extend(text.chars().map(literal));
                        rest = after;
                    }
                    ('b' | 'B' | 'A' | 'z' | 'n' | 'r' | 't' | 'f' | 'x' | 'u' | '1'..='9', _) => {
                        ours.extend(['\\', escaped])
                    }
                    _ if escaped.is_alphanumeric() => return None,
                    _ => ours += &literal(escaped),
                }
            }
            // These are operators in our classes, and mean other things in Java's.
            '-' | '~' if depth > 0 && rest.starts_with(c) => return None,
            '[' if depth > 0 && rest.starts_with(':') => return None,
            '-' if depth > 0 && ours.ends_with(']') => ours += &literal(c),
            _ => {
                depth = if c == '[' { depth + 1 } else { depth.saturating_sub(usize::from(c == ']')) };
                ours.push(c);
            }
        }
    }
    Some(ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_java_matches_them() {
        for (pattern, value, expected) in [
            ("[a-z]+", "dev1", Some(false)),
            ("dev|prod", "prod", Some(true)),
            ("dev|prod", "devprod", Some(false)),
            (r"^[\w-.]+$", "a-b.c", Some(true)),
            (r"\d+", "٣", Some(false)),
            (r"\p{Alnum}++", "a1", Some(true)),
            (r"\Qa.b\E", "axb", Some(false)),
            (r"(?!aws)\<.*\>", "<a>", Some(true)),
            (r"[\p{L}\s]+", "é e", Some(true)),
            (r"[+--]", ",", None),
            (r"\h", " ", None),
            ("(", "", None),
            (r"(a*)*\1b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", None),
        ] {
            assert_eq!(Patterns::default().matches(pattern, value), expected, "{pattern} {value}");
        }
    }
}
