//! Makes YAML of a file that Jinja renders first, without rendering it. Every line keeps its number.

use crate::analysis::text::digest;

const LONGEST_EXPRESSION: usize = 100;
/// A word that takes the place of an expression. Its number follows it, and then an underscore.
const PLACEHOLDER: &str = "JINJA_EXPRESSION_";

pub struct Masked {
    pub text: String,
    expressions: Vec<String>,
    /// For each line, whether it has a statement or lies inside one, so that it may be left out or repeated.
    is_conditional: Vec<bool>,
    /// It pulls in another file, which may hold any key.
    pub includes: bool,
}

impl Masked {
    pub fn new(mut rest: &str) -> Self {
        let mut masked =
            Self { text: String::new(), expressions: Vec::new(), is_conditional: vec![false], includes: false };
        let mut depth = 0_usize;
        while let Some((before, tag, after)) = next_tag(rest) {
            masked.push(before, depth > 0);
            let body = tag[2..tag.len() - 2].trim_matches(['-', '+', ' ']);
            let keyword = body.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
            match (&tag[..2], keyword) {
                ("{#", _) => {}
                ("{{", _) => {
                    masked.push(&format!("{PLACEHOLDER}{}_", masked.expressions.len()), depth > 0);
                    // Aliases may repeat it many times, so a long one is known by its digest.
                    let body = if body.len() > LONGEST_EXPRESSION { digest([body]) } else { body.to_owned() };
                    masked.expressions.push(format!("{{{{ {body} }}}}"));
                }
                (_, "include" | "extends") => masked.includes = true,
                (_, "set") if body.contains('=') => {}
                (_, "import" | "from" | "do" | "else" | "elif") => {}
                (_, end) if end.starts_with("end") => depth = depth.saturating_sub(1),
                _ => depth += 1,
            }
            masked.push(&"\n".repeat(tag.matches('\n').count()), depth > 0);
            rest = after;
        }
        masked.push(rest, depth > 0);
        masked
    }

    fn push(&mut self, text: &str, is_conditional: bool) {
        self.text.push_str(text);
        for (index, piece) in text.split('\n').enumerate() {
            self.is_conditional.extend((index > 0).then_some(false));
            if let Some(last) = self.is_conditional.last_mut() {
                *last |= is_conditional && !piece.trim().is_empty();
            }
        }
    }

    /// Whether any of these lines, counted from 1, is conditional.
    pub fn is_conditional(&self, first: usize, last: usize) -> bool {
        self.is_conditional.iter().take(last).skip(first - 1).any(|line| *line)
    }

    /// A text of the masked file, with its expressions back in place.
    pub fn restored(&self, text: &str) -> String {
        let mut pieces = text.split(PLACEHOLDER);
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |restored, piece| {
            let (number, after) = piece.split_once('_').unwrap_or(("", piece));
            let expression = number.parse().ok().and_then(|number: usize| self.expressions.get(number));
            restored + expression.map_or("{{ }}", String::as_str) + after
        })
    }
}

pub fn has_expression(masked: &str) -> bool {
    masked.contains(PLACEHOLDER)
}

/// The text before the first tag, the tag with its braces, and the text after it.
fn next_tag(text: &str) -> Option<(&str, &str, &str)> {
    let (start, closing) = text.match_indices('{').find_map(|(start, _)| match text.as_bytes().get(start + 1)? {
        b'{' => Some((start, "}}")),
        b'%' => Some((start, "%}")),
        b'#' => Some((start, "#}")),
        _ => None,
    })?;
    let end = start + 2 + text[start + 2..].find(closing)? + 2;
    Some((&text[..start], &text[start..end], &text[end..]))
}
