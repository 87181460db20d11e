//! What the head must gain to go on exporting what the base does.

use std::rc::Rc;

use serde_json::{Value, json};

use super::code::Snippet;
use super::twins;
use crate::analysis::eval::{Stack, dependencies};
use crate::analysis::rules::KEPT;
use crate::analysis::schema;
use crate::analysis::seams::{Estate, Offer};
use crate::analysis::template::Node;

/// More resources than this are not worth pasting.
const MOST_RESOURCES: usize = 8;

/// Each with the head's stack that it goes into.
pub type Additions = Vec<(Rc<Stack>, Snippet)>;

/// None where the export rests on something that cannot be put back.
pub fn keep(offer: &Offer, head: &Estate) -> Option<Additions> {
    let (old, now) = (&offer.stack, head.stack(offer.stack.key())?);
    let output = old.node(offer.output().node);
    let (name, value) = (output.get("Export")?.get("Name")?, output.get("Value")?);
    let mut keeper = Keeper { head, additions: Vec::new() };
    let is_cdk = now.root().cdk().is_some();
    let name = match offer.name().text() {
        Some(text) if is_cdk => name_in_app(text, now, head),
        Some(text) if now.scope.eval(name) != *offer.name() => json!(text),
        _ => keeper.carry(old, now, name).map(|()| name.to_json())?,
    };
    keeper.carry(old, now, value)?;
    let mut body = json!({"Value": value.to_json(), "Export": {"Name": name}});
    if let Some(condition) =
        output.get("Condition").filter(|it| !is_cdk && now.scope.condition(*it) == old.scope.condition(*it))
    {
        body["Condition"] = condition.to_json();
    }
    let mut id = output.key().to_owned();
    while !is_cdk && !id.ends_with(KEPT) || now.document().entry("Outputs", &id).is_some() {
        id += KEPT;
    }
    keeper.additions.push((now.clone(), Snippet::Output { id, body }));
    Some(keeper.additions)
}

/// Where one class makes several stacks, each must put its own name in front.
fn name_in_app(name: &str, stack: &Stack, head: &Estate) -> Value {
    match name.strip_prefix(&stack.name).filter(|rest| rest.starts_with([':', '-']) && stack.is_root()) {
        Some(rest) if twins::of(stack, head).next().is_some() => {
            json!({"Fn::Join": ["", [{"Ref": "AWS::StackName"}, rest]]})
        }
        _ => json!(name),
    }
}

struct Keeper<'a> {
    head: &'a Estate,
    additions: Additions,
}

impl Keeper<'_> {
    /// Adds what a node of the base names and the head lacks.
    fn carry(&mut self, old: &Stack, now: &Rc<Stack>, node: Node<'_>) -> Option<()> {
        let mut complete = true;
        node.walk(&mut |node| {
            let (section, name) = match node.key() {
                "Fn::If" => ("Conditions", node.children().next()),
                "Fn::FindInMap" => ("Mappings", node.children().next()),
                _ => return,
            };
            complete &= name.and_then(Node::text).is_some_and(|name| now.document().entry(section, name).is_some());
        });
        complete.then_some(())?;
        for (id, attribute) in dependencies(node) {
            match (old.scope.resource(id), now.scope.resource(id)) {
                (None, _) if old.scope.parameter(id).is_some() => drop(now.scope.parameter(id)?),
                (None, _) => {}
                (Some(_), Some(resource)) if now.scope.guard(resource).is_false() => return None,
                (Some(_), Some(_)) => {
                    if let Some(output) = attribute.and_then(|it| it.strip_prefix("Outputs.")) {
                        self.carry_output(old, id, output)?;
                    }
                }
                (Some(resource), None) => self.carry_resource(old, now, resource)?,
            }
        }
        Some(())
    }

    fn carry_output(&mut self, parent: &Stack, nested: &str, id: &str) -> Option<()> {
        let Some(old) = parent.children().find(|child| child.route().last() == Some(nested)) else { return Some(()) };
        let now = self.head.stack(old.key())?;
        if now.output(id).is_none() {
            let value = old.document().entry("Outputs", id)?.get("Value")?;
            self.carry(old, now, value)?;
            self.additions
                .push((now.clone(), Snippet::Output { id: id.to_owned(), body: json!({"Value": value.to_json()}) }));
        }
        Some(())
    }

    fn carry_resource(&mut self, old: &Stack, now: &Rc<Stack>, resource: Node<'_>) -> Option<()> {
        let mut body = resource.to_json();
        let fields: &mut serde_json::Map<String, Value> = body.as_object_mut()?;
        fields.retain(|key, _| key != "Metadata" && key != "Condition");
        let snippet = Snippet::Resource { id: resource.key().to_owned(), body };
        if self.additions.iter().any(|(stack, known)| stack.key() == now.key() && *known == snippet) {
            return Some(());
        }
        let is_simple = old.scope.guard(resource).is_true() && !schema::is_nested_stack(resource.text_at("Type")?);
        if !is_simple || self.additions.len() >= MOST_RESOURCES {
            return None;
        }
        self.additions.push((now.clone(), snippet));
        self.carry(old, now, resource)
    }
}
