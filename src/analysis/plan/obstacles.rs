//! Faults of the head itself, which no sequence of deploys gets around. Each is a clause that says why.

use std::collections::BTreeSet;

use super::search::is_gone;
use crate::analysis::eval::{Stack, dependencies};
use crate::analysis::rules::catalogue::{EXPORT_DUPLICATE, EXPORT_NAME_INVALID, EXPORT_VALUE_INVALID};
use crate::analysis::rules::{Case, Draft};
use crate::analysis::seams::{Match, Offer};
use crate::analysis::template::Node;
use crate::analysis::text::{agreeing, quoted, series};

/// For an export error that no deployed stack has a part in.
pub fn beyond_ordering(draft: &Draft) -> Option<String> {
    let subject = quoted(&draft.subject);
    let fault = match draft.rule.id {
        id if id == EXPORT_DUPLICATE.id => format!("{subject} is exported twice"),
        id if id == EXPORT_NAME_INVALID.id => format!("the export name of {subject} is refused"),
        id if id == EXPORT_VALUE_INVALID.id => format!("the exported value of {subject} is refused"),
        _ => return None,
    };
    Some(format!("{fault} in whatever order the stacks deploy. The change itself has to be mended"))
}

/// For an error with a lock.
pub fn of(case: Case<'_>, draft: &Draft) -> Option<String> {
    let offer = &draft.lock.as_ref()?.offer;
    is_gone(draft).then(|| still_imported(case, offer)).flatten().or_else(|| name_taken(case, offer))
}

fn still_imported(case: Case<'_>, offer: &Offer) -> Option<String> {
    let importers = case.head.importers(offer.name(), &offer.stack);
    let staying: BTreeSet<_> =
        importers.iter().filter(|(_, sure)| *sure == Match::Certain).map(|it| &it.0.stack.name).collect();
    let (verb, name) = (agreeing(staying.len(), "imports", "import"), quoted(offer.name()));
    (!staying.is_empty()).then(|| {
        format!(
            "{} {verb} {name} after this change too, when nothing exports it. Keep the export, or change the import",
            series(staying)
        )
    })
}

/// CloudFormation creates a resource with a new logical id before it deletes the old one, so the two cannot share
/// a name.
fn name_taken(case: Case<'_>, offer: &Offer) -> Option<String> {
    let (old, now) = (&offer.stack, case.head.stack(offer.stack.key())?);
    let behind = dependencies(old.node(offer.output().node).get("Value")?);
    behind.into_iter().filter(|(id, _)| now.scope.resource(id).is_none()).find_map(|(id, _)| {
        let (resource, property) = (old.scope.resource(id)?, old.scope.resource_type(id)?.named_by?);
        let kind = resource.text_at("Type")?;
        // Only a name of the resource's own, such as a queue's `QueueName`, is sure to be unique.
        property.strip_suffix("Name").filter(|noun| kind.ends_with(noun))?;
        let name = |stack: &Stack, resource: Node<'_>| {
            let value = stack.scope.eval(resource.get("Properties")?.get(property)?);
            value.text().filter(|_| stack.scope.guard(resource).is_true()).map(str::to_owned)
        };
        let taken = name(old, resource)?;
        let mut newcomers = now.document().section("Resources").filter(|it| old.scope.resource(it.key()).is_none());
        let rival = newcomers.find(|it| it.text_at("Type") == Some(kind) && name(now, *it).as_ref() == Some(&taken))?;
        Some(format!(
            "{} would be created while {} still has its name, {}. Give it the old logical id, or another name",
            quoted(rival.key()),
            quoted(id),
            quoted(taken)
        ))
    })
}
