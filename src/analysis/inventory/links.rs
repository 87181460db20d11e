//! What a side offers and takes, as rows for an index across repositories.

use std::collections::BTreeSet;

use crate::analysis::assembly::{Environment, ReadTarget, Tool};
use crate::analysis::eval::{KeyType, Logic, Stack, Value};
use crate::analysis::outside::{Link, LinkKind, key_link_name, output_link_name};
use crate::analysis::seams::{Estate, read_environment};
use crate::analysis::text::shortened;

/// Longer names are invalid, and longer values are only shown.
const LONGEST: usize = 520;

pub fn links_of(estate: &Estate) -> BTreeSet<Link> {
    estate.stacks.iter().flat_map(|stack| of_stack(estate, stack)).collect()
}

/// Writes a name or a value as a link has it. Postgres holds no NUL in text.
pub fn link_name(value: &Value) -> String {
    shortened(&value.to_string(), LONGEST).replace('\0', "\u{fffd}")
}

/// A stack whose deployed name is not known stands in it as an unknown part.
fn read_name(stack: &Stack, output: &str) -> String {
    match stack.is_root() && stack.root().name.is_some() {
        true => output_link_name(&stack.name, output),
        false => output_link_name(format!("${{{}}}", stack.name), output),
    }
}

fn of_stack(estate: &Estate, stack: &Stack) -> Vec<Link> {
    // A guess proves nothing to another repository, and neither does a StackSet's stack, whose account is unknown.
    let root = stack.root();
    let is_settled = stack.macro_name.is_none()
        && root.stack_set.is_none()
        && root.tool() != Some(Tool::ParameterFile)
        && stack.lent_template().is_none();
    let link = |kind, name: &Value, environment: &Environment, guard: &Logic| Link {
        kind,
        name: link_name(name),
        account: environment.account.as_deref().map(str::to_owned),
        region: environment.region.as_deref().map(str::to_owned),
        stack: stack.name.clone(),
        value: None,
        output: None,
        certain: name.text().is_some() && guard.is_true() && is_settled,
    };
    let (own, mut links) = (stack.environment(), Vec::new());
    for output in &stack.outputs {
        if let Some(name) = &output.export {
            links.push(Link {
                value: Some(link_name(&output.value)),
                output: Some(read_name(stack, &output.id)),
                ..link(LinkKind::Export, name, own, &output.guard)
            });
        }
        if stack.is_root() && stack.root().name.is_some() {
            links.push(link(
                LinkKind::Output,
                &Value::literal(&output_link_name(&stack.name, &output.id)),
                own,
                &output.guard,
            ));
        }
    }
    links.extend(stack.survey.imports.iter().map(|import| link(LinkKind::Import, &import.name, own, &import.guard)));
    for read in stack.tool_reads() {
        let target = match &read.target {
            ReadTarget::Name(name) => Some((output_link_name(name, &read.output), own)),
            ReadTarget::Deployment(id) => {
                estate.deployed_as(stack, id).map(|target| (read_name(target, &read.output), target.environment()))
            }
        };
        links.extend(target.map(|(name, at)| link(LinkKind::Read, &Value::literal(&name), at, &Logic::TRUE)));
    }
    for read in &stack.survey.reads {
        let field = |name: &str| read.arguments.field_or_unknown(name);
        let name = Value::concat([field("StackName"), Value::literal("."), field("OutputName")]);
        links.push(link(LinkKind::Read, &name, &read_environment(stack, &read.arguments), &read.guard));
    }
    let key_link = |kind, key: &Value, key_type: Option<KeyType>, guard: &Logic| Link {
        value: key_type.map(|key_type| key_type.name().to_owned()),
        ..link(kind, &key_link_name(key), own, guard)
    };
    let (key_writes, key_reads) = (&stack.survey.key_writes, &stack.survey.key_reads);
    links.extend(key_writes.iter().map(|write| key_link(LinkKind::Output, &write.key, write.key_type, &write.guard)));
    links.extend(key_reads.iter().map(|read| key_link(LinkKind::Read, &read.key, read.key_type, &read.guard)));
    links
}
