//! Faults that involve stacks outside the artifacts: those of other repositories, and of other open pull requests.

use super::draft::Draft;
use super::judgment::Judgment;
use super::update::Update;
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::Value;
use crate::analysis::outside::{Foreign, LinkKind, Pending, output_link_name};
use crate::analysis::report::catalogue::{EXPORT_CLASH, OUTPUT_MISSING};
use crate::analysis::report::{Message, Origin, Part};
use crate::analysis::seams::Match;
use crate::analysis::text::quoted;

pub fn judge(update: Update<'_>, judgment: &mut Judgment) -> Budgeted<()> {
    for pending in &update.outside.pending {
        clash(update, pending, judgment)?;
    }
    if update.outside.links().iter().any(is_foreign_read) {
        dropped_outputs(update, judgment)?;
    }
    Ok(())
}

/// One pull request drops an export that another starts importing.
fn clash(update: Update<'_>, pending: &Pending, judgment: &mut Judgment) -> Budgeted<()> {
    const ADVICE: &str = "Agree on one of the two. Whichever is deployed second will fail.";
    let (name, theirs) = (Value::literal(&pending.link.name), pending.link.environment());
    let other = match &pending.pull_request {
        Some(pull) => Message::from("The open pull request ") + Part::PullRequest(pull.clone()),
        None => "Another open pull request".into(),
    };
    if pending.link.kind == LinkKind::Import {
        let message = other + format!(" starts importing {}, which this one drops.", quoted(&name));
        for old in update.base.exports.named(&name)?.filter(|old| theirs.may_be(old.stack.environment())) {
            if update.head.exporters(&name, &old.stack)?.is_empty() {
                let draft = Draft::new(&EXPORT_CLASH, &old.stack, &name, message.clone(), ADVICE);
                judgment.add(draft.at_base(&old.stack, old.name_node(), "the export"))?;
            }
        }
    } else {
        let message = other + format!(" drops the export {}, which this one starts importing.", quoted(&name));
        for new in update.head.imports.named(&name)?.filter(|new| theirs.may_be(new.stack.environment())) {
            if !update.base.has_import(&new.stack, &name)? {
                let draft = Draft::new(&EXPORT_CLASH, &new.stack, &name, message.clone(), ADVICE);
                judgment.add(draft.at(&new.stack, new.call().node, "the import"))?;
            }
        }
    }
    Ok(())
}

fn is_foreign_read(foreign: &Foreign) -> bool {
    foreign.link.kind == LinkKind::Read && foreign.origin != Origin::TargetBranch
}

/// `Fn::GetStackOutput` locks nothing, so this deploy passes and the reader's next one fails.
fn dropped_outputs(update: Update<'_>, judgment: &mut Judgment) -> Budgeted<()> {
    for (old, now) in update.paired_roots().filter(|(_, now)| !now.is_open("Outputs")) {
        for output in old.outputs.iter().filter(|output| now.output(&output.id).is_none()) {
            let name = Value::literal(&output_link_name(&old.name, &output.id));
            let mut reads = update.outside.matching(LinkKind::Read, &name, old);
            reads.retain(|(read, _)| is_foreign_read(read));
            let Some(surest) = reads.iter().map(|(_, sure)| *sure).max() else { continue };
            let readers: Vec<_> = reads.iter().map(|(read, _)| read.stack()).collect();
            let what = format!("{} drops the output {}, which is read by ", quoted(&old.name), quoted(&output.id));
            let message = Message::from(what) + Message::series(&readers) + ". A reader's next deploy fails.";
            let draft =
                Draft::new(&OUTPUT_MISSING, now, &output.id, message, "Keep the output until no stack reads it.");
            let draft = draft.at_base(old, output.node, "the output").affecting(now, readers);
            judgment.add(draft.proven(surest == Match::Certain))?;
        }
    }
    Ok(())
}
