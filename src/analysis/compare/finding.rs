//! From a rule's draft to the finding that people read: lines, excerpts and the way back to the app's source.

use std::sync::Arc;

use crate::analysis::assembly::FileLine;
use crate::analysis::eval::{Stack, Symbol, Value};
use crate::analysis::report::{Clues, Excerpt, Finding, Location, Severity, SideName};
use crate::analysis::rules::{Draft, DraftLocation, Update};
use crate::analysis::text::{printable, shortened};

const LONGEST_REFUSAL: usize = 1000;
/// How many frames of each creation trace become clues.
const MOST_FRAMES: usize = 3;

/// A finding that the head introduces, beside the draft that it was made from.
pub(super) struct Introduced<'a> {
    pub finding: Finding,
    pub draft: &'a Draft,
}

/// The finding without what takes long to work out. `explain` adds that.
pub(super) fn finding(draft: &Draft) -> Finding {
    Finding {
        rule: draft.rule.id.to_owned(),
        severity: draft.severity,
        fingerprint: draft.fingerprint(),
        environment: draft.stack.environment().to_string(),
        deployment_environment: None,
        stack: draft.stack_name().to_owned(),
        subject: draft.subject.clone(),
        message: draft.message.clone(),
        consumers: draft.consumers.clone(),
        locations: tool_location(draft).into_iter().chain(draft.locations.iter().map(location)).collect(),
        source: None,
        fix: draft.advice.clone(),
        refusal: refusal(draft).map(|text| printable(&shortened(&text, LONGEST_REFUSAL))),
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

fn refusal(draft: &Draft) -> Option<String> {
    let from_catalogue = || {
        let consumers: Vec<_> = draft.consumers.iter().map(ToString::to_string).collect();
        let consumers = if consumers.is_empty() { "…".to_owned() } else { consumers.join(", ") };
        let text = draft.rule.refusal?.replace("{consumers}", &consumers).replace("{stack}", draft.stack_name());
        Some(text.replace("{subject}", &draft.subject))
    };
    draft.refusal.clone().or_else(from_catalogue).filter(|_| draft.severity > Severity::Note)
}

fn location(location: &DraftLocation) -> Location {
    Location {
        side: location.side,
        file: location.stack.document().source.path.clone(),
        line: location.node().line(),
        role: location.role.to_owned(),
        artifact: location.stack.root().artifact.bundle.name.clone(),
        excerpt: Excerpt::default(),
    }
}

fn tool_location(draft: &Draft) -> Option<Location> {
    let (FileLine { source, line }, role) = draft.tool_line.as_ref()?;
    Some(Location {
        side: SideName::Head,
        file: source.path.clone(),
        line: *line,
        role: (*role).to_owned(),
        artifact: draft.stack.root().artifact.bundle.name.clone(),
        excerpt: Excerpt::default(),
    })
}

/// Adds excerpts, and what leads to the app's source.
pub(super) fn explain(finding: &mut Finding, draft: &Draft, update: Update<'_>, checkout: Option<&str>) {
    // A tool's file gets no excerpt, since the values in it may be secrets.
    let in_templates = finding.locations.iter_mut().skip(draft.tool_line.iter().len());
    for (location, source) in in_templates.zip(draft.locations.iter().map(|location| &location.stack.document().source))
    {
        location.excerpt = source.excerpt(location.line.saturating_sub(2));
    }
    add_clues(&mut finding.clues, draft, update, checkout);
    let frames = &finding.clues.frames;
    // The resource's own line comes before that of an importer.
    finding.source =
        frames.iter().find(|(side, _)| *side == SideName::Head).or(frames.first()).map(|(_, frame)| frame.clone());
}

fn add_clues(clues: &mut Clues, draft: &Draft, update: Update<'_>, checkout: Option<&str>) {
    clues.property = draft.locations.first().and_then(|first| match first.node().path()[..] {
        [_, _, properties, property, ..] if properties.key() == "Properties" => Some(property.key().to_owned()),
        _ => None,
    });
    let mut ids_by_path: Vec<(String, &str)> = Vec::new();
    for Element { side, stack, section, id } in draft.locations.iter().flat_map(|location| elements(location, update)) {
        let stated_path =
            stack.document().entry(section, id).and_then(|entry| entry.get("Metadata")?.text_at("aws:cdk:path"));
        let creation = stack.root().creation(id, stated_path, checkout);
        for frame in creation.frames.into_iter().take(MOST_FRAMES).map(|frame| (side, frame)) {
            if !clues.frames.contains(&frame) {
                clues.frames.push(frame);
            }
        }
        let Some((path, cdk)) = creation.construct_path.zip(stack.root().cdk()) else { continue };
        let is_named_by_app =
            |id: &&str| !["", "Resource", "Default", "Exports"].contains(id) && !id.starts_with("Output{");
        for construct in path.strip_prefix(&cdk.selector).unwrap_or(&path).split('/').rev().filter(is_named_by_app) {
            if !clues.constructs.iter().any(|known| known == construct) {
                clues.constructs.push(construct.to_owned());
            }
        }
        if section == "Resources" && stack.key() == draft.stack.key() {
            // The app names the construct as it did, so the new logical id is the library's doing.
            clues.library_made |=
                ids_by_path.iter().any(|(other_path, other_id)| *other_path == path && *other_id != id);
            ids_by_path.push((path, id));
        }
    }
}

/// A resource, an output or a parameter of a CDK stack.
struct Element<'a> {
    side: SideName,
    stack: &'a Arc<Stack>,
    section: &'a str,
    id: &'a str,
}

/// The element that holds a location and, for an output, the resource behind its value on either side.
fn elements<'a>(location: &'a DraftLocation, update: Update<'a>) -> Vec<Element<'a>> {
    let (side, stack) = (location.side, &location.stack);
    let [section, entry, ..] = location.node().path()[..] else { return Vec::new() };
    let (section, id) = (section.key(), entry.key());
    if stack.root().cdk().is_none() || !["Resources", "Outputs", "Parameters"].contains(&section) {
        return Vec::new();
    }
    let mut found = vec![Element { side, stack, section, id }];
    if let Some(output) = stack.output(id).filter(|_| section == "Outputs") {
        output.value.any(&mut |value: &'a Value| {
            let Some(Symbol::Attribute { stack: key, resource, .. }) = value.symbol() else { return false };
            for (side, estate) in [(SideName::Head, update.head), (SideName::Base, update.base)] {
                let owner = estate.stack(key).filter(|owner| owner.scope.resource(resource).is_some());
                found.extend(owner.map(|stack| Element { side, stack, section: "Resources", id: resource }));
            }
            true
        });
    }
    found
}
