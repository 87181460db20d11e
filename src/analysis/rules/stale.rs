//! Readers without a lock that go on naming a resource after it is deleted.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::draft::Draft;
use super::judgment::Judgment;
use super::update::Update;
use super::{causes, keys};
use crate::analysis::assembly::StackKey;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::deploy::{Certainty, Deploy};
use crate::analysis::eval::{ReadForm, Stack, Value};
use crate::analysis::outside::{self, Foreign, output_link_name};
use crate::analysis::report::catalogue::READER_STALE;
use crate::analysis::report::{Message, StackRef};
use crate::analysis::seams::{KeyReader, Match};
use crate::analysis::template::NodeId;
use crate::analysis::text::{agreeing, quoted};

const MOST_LOCATIONS: usize = 10;

/// An output or a key that both sides have.
struct Provided<'a> {
    provider: &'a Arc<Stack>,
    /// The output's id, or the key.
    name: String,
    old: &'a Value,
    new: &'a Value,
    readers: Vec<Reader<'a>>,
    foreign: Vec<(&'a Foreign, Match)>,
}

struct Reader<'a> {
    stack: &'a Arc<Stack>,
    /// A deploy tool's read has none.
    node: Option<NodeId>,
    refresh: Refresh,
}

/// When a reader gets the new value.
#[derive(PartialEq, Eq)]
enum Refresh {
    WhenDeployed,
    /// Deploying an unchanged template does nothing.
    WhenEdited,
    /// It goes on naming one version.
    Never,
}

pub fn judge(update: Update<'_>, deploy: &Deploy<'_>, judgment: &mut Judgment) -> Budgeted<()> {
    for provided in outputs(update)?.into_iter().chain(written_keys(update)?) {
        if provided.readers.is_empty() && provided.foreign.is_empty()
            || deploy.comparer.compare(provided.old, provided.new, provided.provider).certainty < Certainty::Possible
        {
            continue;
        }
        let Some((resource, fate)) = deploy.deleted_behind(provided.old)? else { continue };
        let stale = provided.readers.iter().keep(|reader| Ok(!is_refreshed(deploy, provided.provider, reader)?))?;
        let local: BTreeMap<_, _> =
            stale.iter().map(|reader| (StackRef::reviewed(&reader.stack.name), reader)).collect();
        let foreign = outside::stacks_of(provided.foreign.iter().map(|(read, _)| *read));
        let stacks: Vec<_> = local.keys().cloned().chain(foreign).collect();
        if stacks.is_empty() {
            continue;
        }
        let cause = causes::departure(deploy, resource, &fate)?;
        let [reads, is, names] =
            [("reads", "read"), ("is", "are"), ("names", "name")].map(|(one, many)| agreeing(stacks.len(), one, many));
        let outcome = format!(
            " {reads} a value of it without a lock, {is} not sure to be updated afterwards, and then {names} a deleted resource."
        );
        let message = Message::from(format!("{cause} ")) + Message::series(&stacks) + outcome;
        let advice = format!(
            "Retain the old resource until every reader has been updated. Or change a resource of each reader too, \
             and deploy it right after {}.",
            quoted(&provided.provider.name)
        );
        let draft = Draft::new(&READER_STALE, provided.provider, &provided.name, message, advice).because(cause);
        let mut draft = causes::at_departure(draft.affecting(provided.provider, stacks), deploy, resource, &fate)?;
        for reader in local.values().take(MOST_LOCATIONS) {
            draft = draft.at_any(reader.stack, reader.node.map(|node| reader.stack.node(node)), "the read");
        }
        judgment.add(draft)?;
    }
    Ok(())
}

/// Whether the deploy is sure to give the reader the new value.
fn is_refreshed(deploy: &Deploy<'_>, provider: &Stack, reader: &Reader<'_>) -> Budgeted<bool> {
    let is_edited = deploy.comparer.is_edited(reader.stack);
    Ok(match deploy.head.declares_order(provider, reader.stack) {
        _ if reader.refresh == Refresh::Never => false,
        true => {
            (is_edited || reader.refresh == Refresh::WhenDeployed)
                && deploy.head.precedes(provider, reader.stack, None)?
        }
        false => is_edited,
    })
}

fn outputs<'a>(update: Update<'a>) -> Budgeted<Vec<Provided<'a>>> {
    let Update { base, head, outside } = update;
    let mut readers: BTreeMap<(&StackKey, &str), Vec<Reader<'a>>> = BTreeMap::new();
    for stack in &head.stacks {
        for (read, output) in stack.survey.reads.iter().filter_map(|read| Some((read, read.output_name()?))) {
            let reader = Reader { stack, node: Some(read.node), refresh: Refresh::WhenEdited };
            if let Some((target, _)) = head.read_target(stack, &read.arguments)? {
                readers.entry((target.key(), output)).or_default().push(reader);
            }
        }
        for read in stack.tool_reads() {
            let reader = Reader { stack, node: None, refresh: Refresh::WhenDeployed };
            if let Some((target, _)) = head.tool_read_target(stack, read)? {
                readers.entry((target.key(), &read.output)).or_default().push(reader);
            }
        }
    }
    let mut provided = Vec::new();
    let is_read = !readers.is_empty() || !outside.links().is_empty();
    for (was, provider) in base.stacks.iter().filter(|_| is_read).filter_map(|old| Some((old, head.stack(old.key())?)))
    {
        for (old, new) in was.outputs.iter().filter_map(|old| Some((old, provider.output(&old.id)?))) {
            let link = Value::literal(&output_link_name(&was.name, &old.id));
            provided.push(Provided {
                provider,
                name: old.id.to_string(),
                old: &old.value,
                new: &new.value,
                readers: readers.remove(&(was.key(), &old.id)).unwrap_or_default(),
                foreign: outside.foreign_reads(&link, was, head),
            });
        }
    }
    Ok(provided)
}

fn written_keys<'a>(update: Update<'a>) -> Budgeted<Vec<Provided<'a>>> {
    let mut provided = Vec::new();
    for old in &update.base.key_writers.all {
        let Some(new) = update.head.writer(old.key(), &old.stack)? else { continue };
        let readers = update.head.readers(old.key(), &new.stack)?.into_iter().map(|(reader, _)| Reader {
            stack: &reader.stack,
            node: Some(reader.read().node),
            refresh: refresh(update, reader),
        });
        provided.push(Provided {
            provider: &new.stack,
            name: old.key().to_string(),
            old: &old.write().value,
            new: &new.write().value,
            readers: readers.collect(),
            foreign: keys::foreign_reads(update, new),
        });
    }
    Ok(provided)
}

fn refresh(update: Update<'_>, reader: &KeyReader) -> Refresh {
    let text = reader.stack.node(reader.read().node);
    let is_as_deployed =
        |old: &Arc<Stack>| old.survey.key_reads.iter().any(|read| old.node(read.node).has_same_text(text));
    match reader.read().form {
        ReadForm::Parameter => Refresh::WhenDeployed,
        ReadForm::Reference { version: Some(_), .. }
            if update.base.stack(reader.stack.key()).is_some_and(is_as_deployed) =>
        {
            Refresh::Never
        }
        ReadForm::Reference { .. } => Refresh::WhenEdited,
    }
}
