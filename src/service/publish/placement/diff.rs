//! A file's patch as numbered lines. An anchor is only ever made from one of them, since GitHub refuses a whole
//! review for one comment outside the diff.

use crate::analysis::report::SideName;
use crate::service::github::pulls::{ChangedFile, FileStatus};

/// A line of the diff, or a range within one hunk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Anchor {
    pub path: String,
    pub line: usize,
    pub start_line: Option<usize>,
    /// `Base` is GitHub's `LEFT`.
    pub side: SideName,
}

pub struct Diff<'a> {
    pub path: &'a str,
    deleted: bool,
    pub lines: Vec<Line<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Only this side has the line. A line of context has `None`.
    pub only: Option<SideName>,
    /// On a side that lacks the line, the number is that of the next line that it has.
    pub base: usize,
    pub head: usize,
    pub hunk: usize,
    pub text: &'a str,
}

impl Line<'_> {
    pub fn is_changed(&self) -> bool {
        self.only.is_some()
    }

    pub fn is_on(&self, side: SideName) -> bool {
        self.only.is_none_or(|only| only == side)
    }

    pub fn number(&self, side: SideName) -> usize {
        match side {
            SideName::Base => self.base,
            SideName::Head => self.head,
        }
    }
}

impl<'a> Diff<'a> {
    pub fn parse(file: &'a ChangedFile) -> Self {
        let mut lines = Vec::new();
        let mut next: Option<(usize, usize)> = None;
        let mut hunk = 0;
        for row in file.patch.as_deref().unwrap_or_default().lines() {
            let only = match row.bytes().next() {
                Some(b'@') => {
                    next = hunk_start(row);
                    hunk += 1;
                    continue;
                }
                Some(b'-') => Some(SideName::Base),
                Some(b'+') => Some(SideName::Head),
                Some(b' ') | None => None,
                // "\ No newline at end of file"
                Some(_) => continue,
            };
            let Some((base, head)) = &mut next else { continue };
            let text = row.get(1..).unwrap_or_default().trim_end_matches('\r');
            let line = Line { only, base: *base, head: *head, hunk, text };
            *base += usize::from(line.is_on(SideName::Base));
            *head += usize::from(line.is_on(SideName::Head));
            lines.push(line);
        }
        Self { path: &file.path, deleted: file.status == FileStatus::Removed, lines }
    }

    pub fn positions(&'a self) -> impl Iterator<Item = Position<'a>> + Clone {
        (0..self.lines.len()).map(move |index| Position { diff: self, index })
    }

    /// Returns the changed lines that hold more than white space.
    pub fn changes(&'a self) -> impl Iterator<Item = Position<'a>> + Clone {
        self.positions().filter(|position| position.line().is_changed() && !position.line().text.trim().is_empty())
    }
}

/// Reads the first numbers in `@@ -12,7 +12,8 @@`.
fn hunk_start(header: &str) -> Option<(usize, usize)> {
    let mut ranges = header.strip_prefix("@@ ")?.split(' ');
    let mut start = |sign| ranges.next()?.strip_prefix(sign)?.split(',').next()?.parse::<u32>().ok();
    Some((start('-')? as usize, start('+')? as usize))
}

/// One line of one diff.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub diff: &'a Diff<'a>,
    pub index: usize,
}

impl<'a> Position<'a> {
    pub fn line(self) -> &'a Line<'a> {
        &self.diff.lines[self.index]
    }

    /// Returns this line and the later ones of its hunk.
    pub fn onward(self) -> impl Iterator<Item = Self> {
        self.diff.positions().skip(self.index).take_while(move |later| later.line().hunk == self.line().hunk)
    }

    /// Moves from a removed line that was rewritten in place to its new form, which is the one the author can act on.
    pub fn in_head_if_edited(self) -> Self {
        let lines = &self.diff.lines;
        let is = |side| move |line: &&Line<'_>| line.only == Some(side) && line.hunk == self.line().hunk;
        let before = lines[..self.index].iter().rev().take_while(is(SideName::Base)).count();
        let after = lines[self.index..].iter().take_while(is(SideName::Base)).count();
        let added = lines[self.index + after..].iter().take_while(is(SideName::Head)).count();
        if after > 0 && added >= before + after { Self { index: self.index + after + before, ..self } } else { self }
    }

    pub fn anchor(self) -> Anchor {
        let side = self.line().only.unwrap_or(SideName::Head);
        Anchor { path: self.diff.path.to_owned(), line: self.line().number(side), start_line: None, side }
    }

    /// An annotation needs a line of the head, so a removed line gets the one before the gap.
    pub fn annotation(self) -> Option<(String, usize)> {
        let line = self.line().head.saturating_sub(usize::from(!self.line().is_on(SideName::Head)));
        (!self.diff.deleted).then(|| (self.diff.path.to_owned(), line.max(1)))
    }
}
