//! The head starts to take a value that the target branch has dropped meanwhile. The head's own templates may still
//! provide it, since they were built before that, but the merge will not.

use std::sync::Arc;

use super::draft::Draft;
use super::judgment::Judgment;
use super::update::Update;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::eval::{Stack, Value};
use crate::analysis::outside::{KEY_PREFIX, Link, LinkKind, output_link_name};
use crate::analysis::report::Severity;
use crate::analysis::report::catalogue::{IMPORT_UNRESOLVED, OUTPUT_MISSING, Rule, SSM_REMOVED};
use crate::analysis::seams::{KeyWriter, read_environment};
use crate::analysis::text::quoted;

pub fn judge(update: Update<'_>, judgment: &mut Judgment) -> Budgeted<()> {
    for dropped in &update.outside.dropped_by_target {
        match (dropped.kind, dropped.name.strip_prefix(KEY_PREFIX)) {
            (LinkKind::Export, _) => imports(update, dropped, judgment)?,
            (_, Some(key)) => key_reads(update, dropped, &Value::literal(key), judgment)?,
            (_, None) => output_reads(update, dropped, judgment)?,
        }
    }
    Ok(())
}

/// `verb` is what `taker` starts to do with the value.
fn draft(rule: &'static Rule, taker: &Arc<Stack>, subject: &str, verb: &str, dropped: &Link) -> Draft {
    let (name, provider) = (quoted(&dropped.name), quoted(&dropped.stack));
    let message = format!(
        "{} starts to {verb} {name}, which {provider} has dropped on the target branch meanwhile.",
        quoted(&taker.name)
    );
    let advice =
        format!("Update this branch from the target. Then use what {provider} offers now, or bring {name} back.");
    Draft { severity: Severity::Error, ..Draft::new(rule, taker, subject, message, advice) }.proven(dropped.certain)
}

fn imports(update: Update<'_>, dropped: &Link, judgment: &mut Judgment) -> Budgeted<()> {
    let (name, environment) = (Value::literal(&dropped.name), dropped.environment());
    for import in update.head.imports.named(&name)?.filter(|import| environment.may_be(import.stack.environment())) {
        let stack = &import.stack;
        let exporters = update.head.exporters(&name, stack)?.into_iter();
        if update.base.has_import(stack, &name)?
            || exporters.has(|(export, _)| Ok(!update.base.has_export(&export.stack, &name)?))?
            // The very stack that the head still has may have moved to another repository.
            || !update.outside.matching(LinkKind::Export, &name, stack).is_empty()
        {
            continue;
        }
        let draft = draft(&IMPORT_UNRESOLVED, stack, &dropped.name, "import", dropped);
        let draft = draft.at(stack, import.call().node, "the import").proven(environment == *stack.environment());
        judgment.add(draft.when(&import.call().guard).proven(import.is_certain()))?;
    }
    Ok(())
}

fn key_reads(update: Update<'_>, dropped: &Link, key: &Value, judgment: &mut Judgment) -> Budgeted<()> {
    let environment = dropped.environment();
    for reader in update.head.key_readers.named(key)?.filter(|reader| environment.may_be(reader.stack.environment())) {
        let stack = &reader.stack;
        let writer = update.base.writer(key, stack)?;
        if update.base.key_readers.named(key)?.any(|old| old.stack.key() == stack.key())
            || writer.is_none() && update.head.writer(key, stack)?.is_some()
            || !update.outside.matching(LinkKind::Output, &Value::literal(&dropped.name), stack).is_empty()
        {
            continue;
        }
        let is_proven = writer.is_some_and(goes_with_its_resource) && environment == *stack.environment();
        let draft = draft(&SSM_REMOVED, stack, &key.to_string(), "read", dropped);
        judgment.add(draft.at(stack, reader.read().node, "the read").proven(is_proven && reader.is_certain()))?;
    }
    Ok(())
}

/// A key whose resource is retained stays in Parameter Store.
fn goes_with_its_resource(writer: &KeyWriter) -> bool {
    writer.stack.document().entry("Resources", writer.id()).is_some_and(|resource| {
        let deletes = |policy| resource.get(policy).is_none() || resource.text_at(policy) == Some("Delete");
        deletes("DeletionPolicy") && deletes("UpdateReplacePolicy")
    })
}

/// A head that lacks the output gets its finding from `imports`.
fn output_reads(update: Update<'_>, dropped: &Link, judgment: &mut Judgment) -> Budgeted<()> {
    for stack in &update.head.stacks {
        update.head.spend(1 + stack.survey.reads.len())?;
        for (read, id) in stack.survey.reads.iter().filter_map(|read| Some((read, read.output_name()?))) {
            let target = read.arguments.field_or_unknown("StackName");
            let environment = read_environment(stack, &read.arguments);
            if output_link_name(&target, id) != dropped.name || !environment.may_be(&dropped.environment()) {
                continue;
            }
            let was_read = update
                .base
                .stack(stack.key())
                .is_some_and(|old| old.survey.reads.iter().any(|earlier| earlier.arguments == read.arguments));
            if !was_read && update.base.stacks_named(&dropped.stack).any(|provider| provider.output(id).is_some()) {
                let draft = draft(&OUTPUT_MISSING, stack, id, "read", dropped).at(stack, read.node, "the read");
                judgment.add(draft.when(&read.guard).proven(environment == dropped.environment()))?;
            }
        }
    }
    Ok(())
}
