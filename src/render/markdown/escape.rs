//! Keeps users' text from acting as Markdown, HTML or a mention.

use crate::analysis::text::{printable, printable_code};

/// Invisible, and ends a mention, a reference or an address where a backslash would not.
const BREAK: char = '\u{200b}';

/// One line of Markdown for a sentence whose users' text stands between backticks. It is safe in a table's cell too.
pub fn sentence(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (index, part) in text.trim().split('`').enumerate() {
        if index % 2 == 0 { prose(&mut out, part) } else { span(&mut out, part) }
    }
    out
}

fn span(out: &mut String, text: &str) {
    // A bar ends a table's cell even inside a code span, where a backslash would show outside a table.
    for (index, piece) in printable(text).split('|').enumerate() {
        if index > 0 {
            out.push_str(r"\|");
        }
        if !piece.is_empty() {
            if out.ends_with('`') {
                out.push(BREAK);
            }
            out.extend(["`", piece, "`"]);
        }
    }
}

fn prose(out: &mut String, text: &str) {
    let text = printable(&text.replace(['\r', '\n'], " "));
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        let opens_list = || out.bytes().all(|byte| byte.is_ascii_digit());
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            '#' | '-' | '+' | '=' if out.is_empty() => out.extend([BREAK, c, BREAK]),
            '.' | ')' if opens_list() => out.extend(['\\', c]),
            '@' | '#' => out.extend([c, BREAK]),
            ':' if rest.starts_with("//") => out.extend([c, BREAK]),
            '.' if text.as_bytes()[at.saturating_sub(3)..at].eq_ignore_ascii_case(b"www") => out.extend([BREAK, c]),
            _ => out.push(c),
        }
    }
}

/// A fenced block that nothing in `text` can close. It ends without a line break.
pub fn code_block(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let language: String = language.chars().filter(char::is_ascii_alphanumeric).collect();
    let lines: String = text.lines().map(|line| printable_code(line) + "\n").collect();
    format!("{fence}{language}\n{lines}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_sentence_is_left_alone() {
        let text = "In `Shared`, 30 exports (of `a_b*`) are renamed: keep them.";
        assert_eq!(sentence(text), text);
    }

    #[test]
    fn markup_outside_backticks_is_defused() {
        assert_eq!(sentence("<b>[x](y)\n*z*"), r"&lt;b&gt;\[x\](y) \*z\*");
        let shown = sentence("@a #1 https://b.example www.c.example").replace(BREAK, "^");
        assert_eq!(shown, "@^a #^1 https:^//b.example www^.c.example");
        assert_eq!(sentence("1. x"), r"1\. x");
    }

    #[test]
    fn a_span_is_always_closed_and_holds_no_bar_or_line_break() {
        assert_eq!(sentence("a `@b|c\nd"), r"a `@b`\|`c\nd`");
        assert_eq!(sentence(r"\`a``b"), "\\\\`a`\u{200b}`b`");
    }

    #[test]
    fn a_fence_outlasts_its_content() {
        assert_eq!(code_block("go\n", "\ta\n````\n\x1b"), "`````go\n\ta\n````\n\\u{1b}\n`````");
    }
}
