//! Whether two strings with unknown parts can be the same string.

use super::value::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Byte(u8),
    Hole(&'a Value),
}

fn tokens(value: &Value) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for part in value.parts() {
        match part.text() {
            Some(text) => tokens.extend(text.bytes().map(Token::Byte)),
            None => tokens.push(Token::Hole(part)),
        }
    }
    tokens
}

/// Whether the two start or end with different text, which is quick to tell.
pub fn ends_differ(a: &Value, b: &Value) -> bool {
    fn edge(part: Option<&Value>) -> &str {
        part.and_then(Value::text).unwrap_or_default()
    }
    let (starts, ends) =
        ([a, b].map(|value| edge(value.parts().first())), [a, b].map(|value| edge(value.parts().last())));
    starts[0].bytes().zip(starts[1].bytes()).any(|(x, y)| x != y)
        || ends[0].bytes().rev().zip(ends[1].bytes().rev()).any(|(x, y)| x != y)
}

/// Whether the two differ whatever their unknown parts are, given that one symbol has one value.
pub fn differ(a: &Value, b: &Value) -> bool {
    if let (Some(a), Some(b)) = (a.text(), b.text()) {
        return a != b;
    }
    if ends_differ(a, b) {
        return true;
    }
    let (a, b) = (tokens(a), tokens(b));
    let same = |(x, y): &(&Token<'_>, &Token<'_>)| x == y && !matches!(x, Token::Hole(value) if value.has_unknown());
    let start = a.iter().zip(&b).take_while(same).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(same).count();
    let (a, b) = (&a[..a.len() - end], &b[..b.len() - end]);
    let clash =
        |x: Option<&Token<'_>>, y: Option<&Token<'_>>| matches!((x, y), (Some(Token::Byte(_)), Some(Token::Byte(_))));
    clash(a.first(), b.first()) || clash(a.last(), b.last()) || lacks(a, b) || lacks(b, a)
}

/// Whether `text` has no holes, and lacks a stretch of the `pattern`'s text.
fn lacks(text: &[Token<'_>], pattern: &[Token<'_>]) -> bool {
    let bytes = |tokens: &[Token<'_>]| -> Option<Vec<u8>> {
        tokens.iter().map(|token| if let Token::Byte(byte) = token { Some(*byte) } else { None }).collect()
    };
    let Some(text) = bytes(text) else { return false };
    let mut stretches = pattern.split(|token| matches!(token, Token::Hole(_))).filter_map(bytes);
    let found = stretches
        .try_fold(0, |from, stretch| Some(from + memchr::memmem::find(&text[from..], &stretch)? + stretch.len()));
    found.is_none()
}

/// Whether a name says enough for a match with it to mean anything.
pub fn is_telling(name: &Value) -> bool {
    name.parts().iter().filter_map(Value::text).any(|text| text.bytes().any(|byte| byte.is_ascii_alphanumeric()))
}

#[cfg(test)]
mod tests {
    use super::super::value::Symbol;
    use super::*;
    use crate::analysis::schema::Shape;

    /// Capitals stand for parameters.
    fn name(text: &str) -> Value {
        Value::concat(text.chars().map(|c| match c.is_uppercase() {
            true => Symbol::Parameter { stack: "s".into(), name: c.to_string().into(), shape: Shape::String }.into(),
            false => Value::literal(&c.to_string()),
        }))
    }

    #[test]
    fn only_known_text_proves_a_difference() {
        for (a, b) in
            [("X-vpc", "X-vpcid"), ("X-a-Y", "X-b-Y"), ("X-vpc", "Y-subnet"), ("X-in-Y", "a-out-b"), ("X", "X-a")]
        {
            assert!(differ(&name(a), &name(b)), "{a} {b}");
        }
        for (a, b) in [("X-vpc", "prod-vpc"), ("X-vpc", "Y-vpc"), ("X-a", "X-a"), ("X-in-Y", "a-in-b"), ("XY", "X")] {
            assert!(!differ(&name(a), &name(b)), "{a} {b}");
        }
    }
}
