//! What an unquoted YAML 1.1 scalar is by the time CloudFormation has it.

use std::borrow::Cow;

use super::tree::Kind;

pub fn resolve(text: &str) -> (Kind, Cow<'_, str>) {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => (Kind::Null, "".into()),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => (Kind::Bool, "true".into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => (Kind::Bool, "false".into()),
        _ => number(text).unwrap_or((Kind::String, text.into())),
    }
}

fn number(text: &str) -> Option<(Kind, Cow<'_, str>)> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let all = |digits: &str, radix: u32| !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
    let (magnitude, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) if all(rest, 16) => (rest, 16),
        Some(("0b", rest)) if all(rest, 2) => (rest, 2),
        Some(_) if digits.starts_with('0') && all(&digits, 10) => (&digits[..], 8),
        _ if all(&digits, 10) => (&digits[..], 10),
        _ if digits.contains('.') && digits.parse::<f64>().is_ok() => return Some((Kind::Number, text.into())),
        // `12:30` is a number in base 60 to some tools, and text to others.
        _ => {
            let (first, rest) = digits.split_once(':')?;
            let sixtieth = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok_and(|part| part < 60);
            let base_sixty = all(first, 10) && !first.starts_with('0') && rest.split(':').all(sixtieth);
            return base_sixty.then_some((Kind::Ambiguous, text.into()));
        }
    };
    Some(match i128::from_str_radix(magnitude, radix) {
        Ok(value) => (Kind::Number, (if text.starts_with('-') { -value } else { value }).to_string().into()),
        // Tools disagree about a leading zero before an 8 or a 9.
        Err(_) => (Kind::Ambiguous, text.into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_arrive_as_yaml_1_1_reads_them() {
        for (written, kind, arrives) in [
            ("yes", Kind::Bool, "true"),
            ("Off", Kind::Bool, "false"),
            ("y", Kind::String, "y"),
            ("~", Kind::Null, ""),
            ("012345670123", Kind::Number, "1402433619"),
            ("012345678901", Kind::Ambiguous, "012345678901"),
            ("0", Kind::Number, "0"),
            ("-0x1F", Kind::Number, "-31"),
            ("1_000", Kind::Number, "1000"),
            ("1.10", Kind::Number, "1.10"),
            ("12:30", Kind::Ambiguous, "12:30"),
            ("03:00", Kind::String, "03:00"),
            ("2010-09-09", Kind::String, "2010-09-09"),
            ("10.0.0.0/16", Kind::String, "10.0.0.0/16"),
            ("1é", Kind::String, "1é"),
        ] {
            assert_eq!(resolve(written), (kind, arrives.into()), "{written}");
        }
    }
}
