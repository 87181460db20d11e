//! The ways to find the changed line behind a finding, surest first.
//!
//! An artifact is often built from a merge with a newer base, so its line numbers can be off against the diff's. A
//! line's text counts for more than its number.

use super::diff::{Diff, Spot};
use super::files::{self, is_app_source, may_be_same};
use crate::analysis::report::{Finding, Location, Suggestion, Which};

/// Findings of one problem whose clues are followed.
pub const FINDINGS_TRIED: usize = 10;
/// Lines between a template's location and a change that still concerns it.
const NEAR: usize = 4;
/// Lines that a construct's call is taken to span when the diff does not show its start.
const LONGEST_CALL: usize = 30;

fn named<'a>(diffs: &'a [Diff<'a>], file: &str) -> impl Iterator<Item = &'a Diff<'a>> {
    diffs.iter().filter(move |it| may_be_same(it.path, file))
}

/// The first and last of the head's lines that a suggestion replaces, if one hunk of one file has exactly them.
pub fn suggested<'a>(suggestion: &Suggestion, diffs: &'a [Diff<'a>]) -> Option<(Spot<'a>, Spot<'a>)> {
    let in_head = |it: &Spot<'a>| it.line().is_on(Which::Head);
    let mut matches = named(diffs, &suggestion.file).filter_map(|diff| {
        let first = diff.spots().filter(in_head).find(|it| it.line().head == suggestion.first_line)?;
        let run: Vec<_> = first.onward().filter(in_head).take(suggestion.original.len()).collect();
        let original = suggestion.original.iter().map(|it| it.trim_end_matches('\r'));
        run.iter().map(|it| it.line().text).eq(original).then_some((first, *run.last()?))
    });
    matches.next().filter(|_| matches.next().is_none())
}

pub fn in_template<'a>(finding: &Finding, diffs: &'a [Diff<'a>]) -> Option<Spot<'a>> {
    if finding.clues.synthesized {
        return None;
    }
    finding.locations.iter().find_map(|location| {
        let spots = named(diffs, &location.file).filter_map(|diff| at_location(location, diff));
        spots.min_by_key(|(doubt, _)| *doubt).map(|(_, spot)| spot)
    })
}

/// The change at or next to a location, and how doubtful the match is.
fn at_location<'a>(location: &Location, diff: &'a Diff<'a>) -> Option<((bool, usize), Spot<'a>)> {
    let side = location.side;
    let wanted = location.line.checked_sub(location.excerpt.first_line).and_then(|it| location.excerpt.lines.get(it));
    let reads_so = |text: &str| {
        wanted.is_some_and(|it| {
            it.strip_suffix('…').map_or(text.trim_end() == it.trim_end(), |cut| text.starts_with(cut))
        })
    };
    let off = |spot: &Spot<'a>, number: usize| spot.line().number(side).abs_diff(number);
    let on_side = diff.spots().filter(|it| it.line().is_on(side));
    let seen = on_side.clone().filter(|it| reads_so(it.line().text)).min_by_key(|it| off(it, location.line));
    // Another text at that very number means another file of the same name.
    if seen.is_none() && wanted.is_some() && on_side.clone().any(|it| off(&it, location.line) == 0) {
        return None;
    }
    let number = seen.map_or(location.line, |it| it.line().number(side));
    // What belongs to a key follows it, so a change below is likelier than one above.
    let rank = |it: &Spot<'a>| (it.line().number(side) < number, off(it, number), !it.line().is_on(side));
    let spot = diff.changes().filter(|it| off(it, number) <= NEAR).min_by_key(rank)?;
    Some(((seen.is_none(), number.abs_diff(location.line)), spot))
}

pub fn by_trace<'a>(finding: &Finding, diffs: &'a [Diff<'a>]) -> Option<Spot<'a>> {
    finding.clues.frames.iter().find_map(|(side, frame)| {
        named(diffs, &frame.file).find_map(|diff| {
            let start = diff.spots().find(|it| it.line().is_on(*side) && it.line().number(*side) >= frame.line)?;
            match start.line().number(*side) - frame.line {
                0 => within_call(start, *side),
                1..=LONGEST_CALL => {
                    still_within_call(start.diff.spots().find(|it| it.line().hunk == start.line().hunk)?)
                }
                _ => None,
            }
        })
    })
}

/// The first change before the brackets that open on this line close.
fn within_call(start: Spot<'_>, side: Which) -> Option<Spot<'_>> {
    let mut depth = 0;
    for spot in start.onward() {
        let line = spot.line();
        if line.is_changed() && !line.text.trim().is_empty() {
            return Some(spot);
        }
        if line.is_on(side) {
            depth += line.text.matches(['(', '{', '[']).count() as isize;
            depth -= line.text.matches([')', '}', ']']).count() as isize;
            // Java's builders go on after the bracket.
            let chained = spot.onward().nth(1).is_some_and(|it| it.line().text.trim_start().starts_with('.'));
            if depth <= 0 && !chained {
                break;
            }
        }
    }
    None
}

/// The first change of a hunk that opens in the middle of a call, unless the call visibly ends before it.
fn still_within_call(start: Spot<'_>) -> Option<Spot<'_>> {
    let goes_on = |it: &Spot<'_>| {
        let text = it.line().text.trim();
        let ends = text.is_empty() || text.ends_with(';') || matches!(text, ")" | "})");
        !ends && !makes_construct(text)
    };
    start.onward().take_while(goes_on).find(|it| it.line().is_changed())
}

/// A call that opens with a scope and an id, such as `(this, 'Orders'`.
fn makes_construct(text: &str) -> bool {
    text.split('(').skip(1).filter_map(|arguments| arguments.split_once(',')).any(|(scope, rest)| {
        let id = rest.trim_start().strip_prefix(['\'', '"', '`']);
        let is_id = matches!(scope, "this" | "self" | "scope" | "stack")
            || id.is_some_and(|it| it.starts_with(char::is_uppercase));
        is_id && scope.chars().all(char::is_alphanumeric)
    })
}

fn is_import(text: &str) -> bool {
    ["import ", "from ", "using "].iter().any(|word| text.starts_with(word)) || text.contains("= require(")
}

pub fn by_construct_id<'a>(finding: &Finding, diffs: &'a [Diff<'a>]) -> Option<Spot<'a>> {
    let sources: Vec<_> = diffs.iter().filter(|it| finding.clues.synthesized && is_app_source(it.path)).collect();
    finding.clues.constructs.iter().find_map(|id| {
        let literals = ['\'', '"', '`'].map(|quote| format!("{quote}{id}{quote}"));
        let spots = sources.iter().flat_map(|it| it.spots());
        let naming = spots.filter(|it| literals.iter().any(|literal| it.line().text.contains(literal)));
        // Ids repeat from stack to stack, so a file named after this one goes first.
        let found = naming.filter_map(|it| Some((it, within_call(it, it.line().only.unwrap_or(Which::Head))?)));
        let best = found.min_by_key(|(it, _)| (!is_named_after(it.diff, &finding.stack), !it.line().is_changed()));
        best.map(|(_, spot)| spot)
    })
}

/// Whether the pull request also changes what looks like the CDK app.
pub fn app_changed(finding: &Finding, diffs: &[Diff<'_>]) -> bool {
    diffs.iter().any(|it| bearing(finding, it).is_some_and(|it| it <= Bearing::Settings))
}

/// Why a changed file may explain a finding, likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bearing {
    OwnTemplate,
    Traced,
    NamedAfterStack,
    NamedAfterConsumer,
    UsesCdk,
    Settings,
    SynthesizedTemplate,
    Config,
}

fn bearing(finding: &Finding, diff: &Diff<'_>) -> Option<Bearing> {
    let synthesized = finding.clues.synthesized;
    if finding.locations.iter().any(|it| may_be_same(diff.path, &it.file)) {
        return Some(if synthesized { Bearing::SynthesizedTemplate } else { Bearing::OwnTemplate });
    }
    if finding.clues.frames.iter().any(|(_, frame)| may_be_same(diff.path, &frame.file)) {
        return Some(Bearing::Traced);
    }
    let code = synthesized && is_app_source(diff.path) && files::name(diff.path) != "setup.py";
    let makes_templates = code || matches!(files::extension(diff.path), "yaml" | "yml" | "template");
    let signs = ["aws-cdk", "aws_cdk", "awscdk", "Amazon.CDK", "cdk."];
    match files::name(diff.path) {
        "stackseam.yml" => Some(Bearing::Config),
        "cdk.json" | "cdk.context.json" | "serverless.yml" | "serverless.ts" if synthesized => Some(Bearing::Settings),
        _ if diff.path.starts_with(".github/") => None,
        _ if makes_templates && is_named_after(diff, &finding.stack) => Some(Bearing::NamedAfterStack),
        _ if makes_templates && finding.consumers.iter().any(|it| is_named_after(diff, it)) => {
            Some(Bearing::NamedAfterConsumer)
        }
        _ if code
            && diff
                .lines
                .iter()
                .any(|line| makes_construct(line.text) || signs.iter().any(|it| line.text.contains(it))) =>
        {
            Some(Bearing::UsesCdk)
        }
        _ => None,
    }
}

/// `lib/shared-stack.ts` is named after `Prod-SharedStack`.
fn is_named_after(diff: &Diff<'_>, stack: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "").replace("stack", "");
    let stem = letters(files::name(diff.path).split('.').next().unwrap_or_default());
    stem.len() > 2 && letters(stack).contains(&stem)
}

/// A changed line of the file that best explains a finding.
pub fn likeliest<'a>(finding: &Finding, diffs: &'a [Diff<'a>]) -> Option<Spot<'a>> {
    let commentable = diffs.iter().filter(|it| it.changes().next().is_some());
    let (_, diff) =
        commentable.filter_map(|it| Some((bearing(finding, it)?, it))).min_by_key(|(bearing, _)| *bearing)?;
    let locations = finding.locations.iter().map(|it| (it.side, &it.file, it.line));
    let mut known = locations.chain(finding.clues.frames.iter().map(|(side, it)| (*side, &it.file, it.line)));
    match known.find(|(_, file, _)| may_be_same(diff.path, file)) {
        Some((side, _, line)) => diff.changes().min_by_key(|it| it.line().number(side).abs_diff(line)),
        None => diff.changes().min_by_key(|it| is_import(it.line().text)),
    }
}
