//! From a rule's draft to the finding that people read: lines, excerpts and the way back to the app's source.

use std::rc::Rc;

use super::eval::{Stack, Symbol, Value};
use super::report::{Clues, Excerpt, Finding, Location, Severity, Which};
use super::rules::{Case, Draft, Place};
use super::text::{digest, printable, shortened};

const EXCERPT_LINES: usize = 8;
const EXCERPT_WIDTH: usize = 400;

/// Waivers are stored under it, so it must not change between releases.
pub fn fingerprint(draft: &Draft) -> String {
    digest([draft.rule.id, &draft.stack.environment().to_string(), draft.stack_name(), &draft.subject])
}

/// Without what takes long to work out: `explain` adds that.
pub fn finding(draft: &Draft) -> Finding {
    let refusal = draft.refusal.clone().or_else(|| {
        let consumers = if draft.consumers.is_empty() { "…".to_owned() } else { draft.consumers.join(", ") };
        let text = draft.rule.refusal?.replace("{consumers}", &consumers).replace("{stack}", draft.stack_name());
        Some(text.replace("{subject}", &draft.subject))
    });
    Finding {
        rule: draft.rule.id.to_owned(),
        severity: draft.severity,
        fingerprint: fingerprint(draft),
        environment: draft.stack.environment().to_string(),
        stack: draft.stack_name().to_owned(),
        subject: draft.subject.clone(),
        message: draft.message.clone(),
        consumers: draft.consumers.clone(),
        locations: draft.places.iter().map(location).collect(),
        source: None,
        fix: draft.fix.clone(),
        refusal: refusal.filter(|_| draft.severity > Severity::Note).map(|text| printable(&shortened(&text, 1000))),
        cause: draft.cause.clone(),
        edits: Vec::new(),
        waiver: None,
        suggestion: None,
        clues: Clues {
            synthesized: draft.stack.is_synthesized(),
            library_made: draft.library_made,
            ..Clues::default()
        },
    }
}

fn location(place: &Place) -> Location {
    let source = &place.stack.document().source;
    Location {
        side: place.side,
        file: source.path.clone(),
        line: place.node().line(),
        role: place.role.to_owned(),
        artifact: place.stack.root().artifact.bundle.name.clone(),
        excerpt: Excerpt::default(),
    }
}

/// Adds excerpts, and what leads to the app's source.
pub fn explain(finding: &mut Finding, draft: &Draft, case: Case<'_>, checkout: Option<&str>) {
    for (location, place) in finding.locations.iter_mut().zip(&draft.places) {
        let first_line = location.line.saturating_sub(2).max(1);
        let lines =
            (first_line..first_line + EXCERPT_LINES).map_while(|number| place.stack.document().source.line(number));
        location.excerpt = Excerpt { first_line, lines: lines.map(|line| shortened(line, EXCERPT_WIDTH)).collect() };
    }
    let mut paths = Vec::new();
    for (side, stack, section, id) in draft.places.iter().flat_map(|place| elements(place, case)) {
        let entry = stack.document().entry(section, &id);
        let stated = entry.and_then(|entry| entry.get("Metadata")?.text_at("aws:cdk:path"));
        let (path, frames) = stack.root().creation(&id, stated, checkout);
        let clues = &mut finding.clues;
        for frame in frames.into_iter().take(3).map(|frame| (side, frame)) {
            if !clues.frames.contains(&frame) {
                clues.frames.push(frame);
            }
        }
        let Some((path, own)) = path.as_ref().zip(stack.root().cdk()) else { continue };
        let steps = path.strip_prefix(&own.selector).unwrap_or(path).split('/').rev();
        for step in
            steps.filter(|it| !["", "Resource", "Default", "Exports"].contains(it) && !it.starts_with("Output{"))
        {
            if !clues.constructs.iter().any(|known| known == step) {
                clues.constructs.push(step.to_owned());
            }
        }
        if section == "Resources" && stack.key() == draft.stack.key() {
            // The app names the construct as it did, so the new logical id is the library's doing.
            clues.library_made |= paths.iter().any(|(other_path, other_id)| other_path == path && *other_id != id);
            paths.push((path.clone(), id));
        }
    }
    let frames = &finding.clues.frames;
    // The resource's own line comes before that of an importer.
    finding.source =
        frames.iter().find(|(side, _)| *side == Which::Head).or(frames.first()).map(|(_, frame)| frame.clone());
}

/// The entry that holds a place and, for an output, the resource behind its value on either side.
fn elements(place: &Place, case: Case<'_>) -> Vec<(Which, Rc<Stack>, &'static str, String)> {
    let path = place.node().path();
    let section = ["Resources", "Outputs", "Parameters"]
        .into_iter()
        .find(|it| path.first().is_some_and(|node| node.key() == *it));
    let Some((section, entry)) = section.zip(path.get(1)).filter(|_| place.stack.root().cdk().is_some()) else {
        return Vec::new();
    };
    let mut found = vec![(place.side, place.stack.clone(), section, entry.key().to_owned())];
    if let Some(output) = place.stack.output(entry.key()).filter(|_| section == "Outputs") {
        output.value.any(&mut |value: &Value| {
            let Some(Symbol::Attribute { stack, resource, .. }) = value.symbol() else { return false };
            for (side, estate) in [(Which::Head, case.head), (Which::Base, case.base)] {
                let owner = estate.stack(stack).filter(|owner| owner.scope.resource(resource).is_some());
                found.extend(owner.map(|owner| (side, owner.clone(), "Resources", resource.to_string())));
            }
            true
        });
    }
    found
}
