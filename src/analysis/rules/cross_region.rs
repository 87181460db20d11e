//! CDK's strong references across regions, which a custom resource writes to Parameter Store.

use std::collections::BTreeMap;

use super::catalogue::CROSS_REGION_EXPORT_CHANGED;
use super::{Case, Draft, Verdict};
use crate::analysis::eval::Stack;
use crate::analysis::report::Which;
use crate::analysis::seams::{Certainty, Comparer};
use crate::analysis::template::Node;
use crate::analysis::text::quoted;

const WRITER: [&str; 3] = ["Custom::CrossRegionExportWriter", "WriterProps", "exports"];
const READER: [&str; 3] = ["Custom::CrossRegionExportReader", "ReaderProps", "imports"];

/// The entries that a stack writes or reads, by key. Early readers list their keys.
fn entries<'a>(stack: &'a Stack, [type_name, props, field]: [&str; 3]) -> BTreeMap<&'a str, Node<'a>> {
    let resources =
        stack.custom_resources.iter().map(|id| stack.node(*id)).filter(|it| it.text_at("Type") == Some(type_name));
    let entries = resources.filter_map(|it| it.get("Properties")?.get(props)?.get(field)).flat_map(Node::children);
    entries
        .map(|entry| (Some(entry.key()).filter(|key| !key.is_empty()).or(entry.text()).unwrap_or_default(), entry))
        .collect()
}

pub fn judge(case: Case<'_>, verdict: &mut Verdict) {
    let stacks = case.base.stacks.iter().filter(|it| it.root().cdk().is_some() && it.environment().region.is_some());
    let writers: Vec<_> = stacks.map(|stack| (stack, entries(stack, WRITER))).filter(|it| !it.1.is_empty()).collect();
    if writers.is_empty() {
        return;
    }
    let readers = case
        .base
        .stacks
        .iter()
        .flat_map(|stack| entries(stack, READER).into_iter().map(move |(key, node)| (key, (stack, node))));
    let readers: BTreeMap<_, _> = readers.collect();
    let comparer = Comparer::new(case.base, case.head);
    for (old, written) in writers {
        let Some(now) = case.head.stack(old.key()) else { continue };
        let writes = entries(now, WRITER);
        for (key, node) in written {
            let Some((reader, read)) = readers.get(key) else { continue };
            let change = writes.get(key).map(|new| comparer.compare(&old.scope.eval(node), &now.scope.eval(*new), now));
            let (stack, name) = (quoted(&old.name), quoted(&reader.name));
            let (what, outcome) = match &change {
                None => ("drops", "Some versions of CDK's writer refuse that."),
                Some(change) if change.certainty < Certainty::Possible => continue,
                Some(_) => ("changes", "CDK's writer either refuses that, or leaves the old value in place."),
            };
            let message = format!(
                "{stack} {what} the cross-region value {}, which the deployed {name} reads. {outcome}",
                quoted(key)
            );
            let fix =
                format!("Have {name} let go of the value first, and deploy it alone with `cdk deploy --exclusively`.");
            let mut draft = Draft::new(&CROSS_REGION_EXPORT_CHANGED, now, key, message, fix).linking(now, reader);
            if let Some(why) = change.and_then(|change| change.why) {
                draft = draft.at(&why.stack, why.node, "the change");
            }
            draft.consumers.push(reader.name.clone());
            let draft =
                draft.on(Which::Base, old, node.id(), "the writer").on(Which::Base, reader, read.id(), "the reader");
            verdict.add(draft.because(format!("{stack} {what} values that the deployed {name} reads. {outcome}")));
        }
    }
}
