//! What a side offers and takes, as rows for an index across repositories.

use super::InputError;
use super::assembly::Environment;
use super::eval::{Logic, Stack, Value};
use super::outside::{Link, LinkKind};
use super::review::{assembled, with_room};
use super::seams::{Estate, read_environment};
use super::side::Side;
use super::text::shortened;

/// Longer names are invalid, and longer values are only shown.
const LONGEST: usize = 520;

/// Sorted, and empty for a side without templates.
pub fn links(side: &Side) -> Result<Vec<Link>, InputError> {
    with_room(|| {
        let estate = Estate::of(assembled(side, "")?.roots)?;
        let mut links: Vec<_> = estate.stacks.iter().flat_map(|stack| of_stack(stack)).collect();
        links.sort();
        links.dedup();
        Ok(links)
    })
}

fn of_stack(stack: &Stack) -> Vec<Link> {
    // Postgres holds no NUL in text.
    let shown = |value: &Value| shortened(&value.to_string(), LONGEST).replace('\0', "\u{fffd}");
    let link = |kind, name: &Value, environment: &Environment, guard: &Logic| Link {
        kind,
        name: shown(name),
        account: environment.account.as_deref().map(str::to_owned),
        region: environment.region.as_deref().map(str::to_owned),
        stack: stack.name.clone(),
        value: None,
        certain: name.text().is_some() && guard.is_true() && stack.macro_name.is_none(),
    };
    let (own, mut links) = (stack.environment(), Vec::new());
    for output in &stack.outputs {
        if let Some(name) = &output.export {
            links.push(Link { value: Some(shown(&output.value)), ..link(LinkKind::Export, name, own, &output.guard) });
        }
        if stack.is_root() && stack.root().name.is_some() {
            links.push(link(
                LinkKind::Output,
                &Value::literal(&format!("{}.{}", stack.name, output.id)),
                own,
                &output.guard,
            ));
        }
    }
    links.extend(stack.survey.imports.iter().map(|import| link(LinkKind::Import, &import.name, own, &import.guard)));
    for read in &stack.survey.reads {
        let field = |name: &str| read.arguments.field(name).cloned().unwrap_or_else(Value::unknown);
        let name = Value::concat([field("StackName"), Value::literal("."), field("OutputName")]);
        links.push(link(LinkKind::Read, &name, &read_environment(stack, &read.arguments), &read.guard));
    }
    links
}
