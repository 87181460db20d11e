//! Whether a value fits a parameter's type and constraints.

use super::pattern::Patterns;
use crate::analysis::eval::{Member, ParameterType};
use crate::analysis::template::{Kind, Node};
use crate::analysis::text::{quoted, series};

pub enum Fit {
    Fits,
    /// Why it cannot be told.
    Unknown(String),
    Breaks(Breach),
}

pub struct Breach {
    /// Finishes "The value `x` …".
    pub fault: String,
    pub refusal: String,
    /// The value that was surely meant.
    pub meant: Option<String>,
}

pub fn fit(declaration: Node<'_>, declared: ParameterType, value: &str, patterns: &Patterns) -> Fit {
    // The constraints of a Parameter Store type are not known to apply to the key.
    if declared.stored || declared.member == Member::Undocumented {
        return Fit::Fits;
    }
    if !declared.list {
        return member_fit(declaration, declared, value, patterns);
    }
    let allowed = declaration.get("AllowedValues").map_or(0, |list| list.children().count());
    let work = value.split(',').count() * (1 + allowed) / 1_000;
    if work > 0 && patterns.budget.spend(work).is_err() {
        return Fit::Unknown("it has too many members".to_owned());
    }
    let fits_whole = || {
        let unspaced = value.split(',').map(str::trim).collect::<Vec<_>>().join(",");
        let wholes = [value, &unspaced, &unspaced.replace(',', ", ")];
        wholes.iter().any(|whole| matches!(member_fit(declaration, declared, whole, patterns), Fit::Fits))
    };
    let mut result = Fit::Fits;
    for member in value.split(',').map(str::trim) {
        match member_fit(declaration, declared, member, patterns) {
            // The guide has each member checked, yet templates in use list whole values such as `GET,HEAD`.
            Fit::Breaks(_) if value.contains(',') && declared.member == Member::String && fits_whole() => {
                return Fit::Unknown("it meets its constraints as a whole, and not member by member".to_owned());
            }
            Fit::Breaks(breach) => {
                let fault = format!("has the member {}, which {}", quoted(member), breach.fault);
                return Fit::Breaks(Breach { fault, meant: None, ..breach });
            }
            Fit::Unknown(why) => result = Fit::Unknown(why),
            Fit::Fits => {}
        }
    }
    result
}

fn decimal(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.".contains(&byte)))
}

fn member_fit(declaration: Node<'_>, declared: ParameterType, value: &str, patterns: &Patterns) -> Fit {
    let name = declaration.key();
    let breaks = |fault: String, meant: Option<String>| {
        Fit::Breaks(Breach { refusal: format!("Parameter {name} failed to satisfy constraint: …"), fault, meant })
    };
    let limit = |key: &str| {
        declaration.get(key).filter(|limit| limit.kind() != Kind::Ambiguous).and_then(Node::text).and_then(decimal)
    };
    let number = decimal(value).filter(|_| declared.member == Member::Number);
    if declared.member == Member::Number && number.is_none() {
        let bare = value.trim();
        if bare.is_empty() || bare.parse::<f64>().is_ok() || bare.to_ascii_lowercase().starts_with("0x") {
            return Fit::Unknown(format!("CloudFormation may or may not take {} for a number", quoted(value)));
        }
        let refusal = format!("Parameter '{name}' must be a number.");
        return Fit::Breaks(Breach { fault: "is not a number".to_owned(), refusal, meant: None });
    }
    let allowed: Vec<_> = declaration
        .get("AllowedValues")
        .filter(|list| list.kind() == Kind::List)
        .into_iter()
        .flat_map(Node::children)
        .collect();
    let admits = |node: &Node<'_>| match node.text() {
        Some(text) => text == value || node.kind() == Kind::Ambiguous || number.is_some() && decimal(text) == number,
        None => true,
    };
    let applies = !allowed.is_empty() && (!declared.list || declared.member == Member::String);
    if applies && !allowed.iter().any(admits) {
        let allowed = allowed.iter().filter_map(|node| node.text());
        let meant = allowed.clone().find(|text| text.eq_ignore_ascii_case(value.trim())).map(str::to_owned);
        return breaks(format!("is not among the allowed values, {}", series(allowed)), meant);
    }
    let (size, least, most, unit) = match declared.member {
        _ if declared.list => (None, None, None, ""),
        Member::Number => (number, limit("MinValue"), limit("MaxValue"), ""),
        Member::String => {
            (Some(value.encode_utf16().count() as f64), limit("MinLength"), limit("MaxLength"), " characters")
        }
        _ => (None, None, None, ""),
    };
    match (size, least, most) {
        (Some(size), Some(least), _) if size < least => {
            return breaks(format!("is below the minimum of {least}{unit}"), None);
        }
        (Some(size), _, Some(most)) if size > most => {
            return breaks(format!("is above the maximum of {most}{unit}"), None);
        }
        _ => {}
    }
    let pattern = declaration.text_at("AllowedPattern").filter(|_| declared.member == Member::String);
    match pattern.map(|pattern| (pattern, patterns.matches(pattern, value))) {
        Some((pattern, Some(false))) => breaks(format!("does not match {} as a whole", quoted(pattern)), None),
        Some((pattern, None)) => {
            Fit::Unknown(format!("the pattern {} is past what can be matched here", quoted(pattern)))
        }
        _ => Fit::Fits,
    }
}
