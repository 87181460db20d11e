//! Whether a resource's attribute changes, above all because the resource is replaced.

use std::rc::Rc;

use super::change::{Why, from_to};
use super::{Certainty, Change, Comparer, Estate};
use crate::analysis::eval::{Stack, Symbol, Value};
use crate::analysis::schema::{self, ResourceType};
use crate::analysis::template::Node;
use crate::analysis::text::quoted;

/// `Ref: Function.Version` names a resource whose logical id SAM derives from these properties.
const SAM_VERSION: &str = "Version";
const SAM_CODE: [&str; 4] = ["CodeUri", "InlineCode", "ImageUri", "AutoPublishCodeSha256"];

#[derive(Clone, Copy)]
struct Resource<'a> {
    stack: &'a Rc<Stack>,
    node: Node<'a>,
    type_name: &'a str,
    known: Option<&'static ResourceType>,
}

impl<'a> Resource<'a> {
    fn find(estate: &'a Estate, stack: &str, id: &str) -> Option<Self> {
        let stack = estate.stack(stack)?;
        let node = stack.scope.resource(id)?;
        let type_name = node.text_at("Type")?;
        // What a custom resource or an unseen nested stack returns is up to its code.
        let opaque = type_name == "AWS::CloudFormation::CustomResource" || schema::is_nested_stack(type_name);
        Some(Self { stack, node, type_name, known: schema::resource_type(type_name).filter(|_| !opaque) })
    }

    fn property_node(self, path: &str) -> Option<Node<'a>> {
        let name = path.split('/').next()?;
        let global =
            || self.stack.document().entry("Globals", self.type_name.strip_prefix("AWS::Serverless::")?)?.get(name);
        self.node.get("Properties").and_then(|properties| properties.get(name)).or_else(global)
    }

    /// The value at a path of the table.
    fn property(self, path: &str) -> Value {
        fn follow<'p>(value: &Value, mut steps: impl Iterator<Item = &'p str> + Clone) -> Value {
            match (steps.next(), value) {
                (Some("*"), Value::List(items)) => {
                    let found: Vec<_> =
                        items.iter().map(|it| follow(it, steps.clone())).filter(|it| *it != Value::Absent).collect();
                    if found.is_empty() { Value::Absent } else { Value::List(found.into()) }
                }
                (Some(key), Value::Map(_)) => value.field(key).map_or(Value::Absent, |inner| follow(inner, steps)),
                (Some(_), Value::Symbol(_)) => Value::call("part", vec![value.clone()], schema::Shape::Any),
                _ => value.clone(),
            }
        }
        match (self.property_node(path), self.node.get("Properties")) {
            (Some(node), _) => follow(&self.stack.scope.eval(node), path.split('/').skip(1)),
            (None, Some(properties)) if properties.call().is_some() || properties.get("Fn::Transform").is_some() => {
                Value::unknown()
            }
            _ => Value::Absent,
        }
    }

    /// The name that the template gives the resource.
    fn given_name(self) -> Option<Value> {
        Some(self.property(self.known?.named_by?)).filter(|name| *name != Value::Absent)
    }

    /// Whether no other resource has the same value for this attribute.
    fn is_identified_by(self, attribute: &str) -> bool {
        let own = attribute
            .strip_suffix("Id")
            .or(attribute.strip_suffix("Name"))
            .is_some_and(|it| self.type_name.ends_with(it));
        let located = ["Arn", "ARN", "Url", "URL", "Uri", "DomainName", "DNSName", "DnsName", "Address", "Endpoint"];
        let is_setting = self.property_node(attribute).is_some() || attribute.contains("HostedZone");
        self.known.is_some_and(|known| {
            known.identifier() == attribute || !is_setting && (own || located.iter().any(|it| attribute.ends_with(it)))
        })
    }

    fn because(self, change: Change, node: Node<'_>, sentence: impl FnOnce() -> String) -> Change {
        let why = || Why { sentence: sentence(), stack: self.stack.clone(), node: node.id() };
        let why = change.why.or_else(|| (change.certainty > Certainty::Unjudged).then(|| Rc::new(why())));
        Change { certainty: change.certainty, why }
    }
}

/// For an attribute that only repeats a property, such as a bucket's given name, that property's value.
pub(super) fn echo(estate: &Estate, value: &Value) -> Option<Value> {
    let Symbol::Attribute { stack, resource, attribute, .. } = value.symbol()? else { return None };
    let resource = Resource::find(estate, stack, resource).filter(|it| it.known.is_some())?;
    Some(resource.property(attribute)).filter(|it| it.outcomes().iter().all(|outcome| **outcome != Value::Absent))
}

/// Attributes of different kinds cannot be equal, whatever else is unknown about them.
fn kind_of(attribute: &str) -> Option<&'static str> {
    let attribute = attribute.to_ascii_lowercase();
    ["arn", "url", "name"].into_iter().find(|kind| attribute.ends_with(kind))
}

impl Comparer<'_> {
    /// None where the two are best compared by the properties that they repeat.
    pub(super) fn attributes(&self, old: &Symbol, new: &Symbol) -> Option<Change> {
        let (
            Symbol::Attribute { stack: old_stack, resource: old_id, attribute: old_name, .. },
            Symbol::Attribute { stack, resource: id, attribute: name, .. },
        ) = (old, new)
        else {
            return None;
        };
        let (before, after) = (Resource::find(self.base, old_stack, old_id), Resource::find(self.head, stack, id));
        let same_resource = old_stack == stack && old_id == id;
        if same_resource && old_name == name {
            let key = (stack.clone(), id.clone(), name.clone());
            // A resource that depends on itself never deployed, so the placeholder does no harm.
            if let Some(known) = self.attributes.borrow().get(&key) {
                return Some(known.clone());
            }
            self.attributes.borrow_mut().insert(key.clone(), Change::SAME);
            let change = match (before, after) {
                (Some(before), Some(after)) => self.attribute(before, after, name),
                // A transform makes the resource on both sides.
                (None, None) => Change::SAME,
                _ => Certainty::Possible.into(),
            };
            self.attributes.borrow_mut().insert(key, change.clone());
            return Some(change);
        }
        let (Some(before), Some(after)) = (before, after) else { return Some(Certainty::Possible.into()) };
        if echo(self.base, &old.clone().into()).is_some() && echo(self.head, &new.clone().into()).is_some() {
            return None;
        }
        let of_two_kinds = kind_of(old_name).zip(kind_of(name)).is_some_and(|(a, b)| a != b);
        let certain = match same_resource {
            _ if before.known.is_none() || after.known.is_none() => false,
            true => of_two_kinds,
            false => {
                before.is_identified_by(old_name) && after.is_identified_by(name) && !self.may_share_name(before, after)
            }
        };
        let change = Change::from(if certain { Certainty::Different } else { Certainty::Possible });
        let sentence = || match old_id == id {
            true => format!("{} moves to another stack, which makes a new resource.", quoted(id)),
            false => format!(
                "{} takes the place of {}, and another logical id means another resource.",
                quoted(id),
                quoted(old_id)
            ),
        };
        Some(if same_resource { change } else { after.because(change, after.node, sentence) })
    }

    fn may_share_name(&self, before: Resource<'_>, after: Resource<'_>) -> bool {
        let names = before.given_name().zip(after.given_name());
        names.is_some_and(|(old, new)| self.compare(&old, &new, after.stack).certainty < Certainty::Different)
    }

    fn property(
        &self,
        before: Resource<'_>,
        after: Resource<'_>,
        path: &str,
        limit: Certainty,
        effect: &str,
    ) -> Change {
        let (old, new) = (before.property(path), after.property(path));
        let stated_default =
            [&old, &new].contains(&&Value::Absent) && after.known.is_some_and(|it| it.defaulted.contains(&path));
        let change = self.compare(&old, &new, after.stack);
        let change = if stated_default { change.at_most(Certainty::Possible) } else { change };
        let rewritten =
            [before, after].iter().any(|it| it.stack.may_rewrite(it.property_node(path).unwrap_or(it.node).id()));
        let change = if rewritten { change.at_most(Certainty::Possible) } else { change };
        let verb = if change.certainty == Certainty::Different { "changes" } else { "may change" };
        after.because(change.at_most(limit), after.property_node(path).unwrap_or(after.node), || {
            let (property, id) = (quoted(path.replace("/*", "").replace('/', ".")), quoted(after.node.key()));
            format!("{property} of {id} {verb}{}{effect}.", from_to(&old, &new))
        })
    }

    fn attribute(&self, before: Resource<'_>, after: Resource<'_>, name: &str) -> Change {
        let id = || quoted(after.node.key());
        if before.type_name != after.type_name {
            let base = |it: Resource<'_>| it.known.map(|known| known.base.unwrap_or(it.type_name).to_owned());
            let other_kind = base(before).zip(base(after)).is_some_and(|(a, b)| a != b);
            let change = if other_kind { Certainty::Different } else { Certainty::Unlikely };
            return after.because(change.into(), after.node, || format!("{} gets another type.", id()));
        }
        let Some(known) = after.known else {
            let properties =
                |it: Resource<'_>| it.node.get("Properties").map_or(Value::Absent, |node| it.stack.scope.eval(node));
            // A nested stack is never replaced, so only its outputs can change.
            let stays = schema::is_nested_stack(after.type_name) && !name.starts_with("Outputs.");
            let change =
                if stays { Change::SAME } else { self.compare(&properties(before), &properties(after), after.stack) };
            return after.because(change.at_most(Certainty::Unlikely), after.node, || {
                format!("The properties of {} change, and the templates do not show what it returns then.", id())
            });
        };
        if known.base.is_some() && name == SAM_VERSION {
            let effect = ", so SAM publishes a new version";
            let changes = SAM_CODE.map(|path| self.property(before, after, path, Certainty::Different, effect));
            // Until the template is packaged, it names a folder and not the code in it.
            let unpackaged = after.property(SAM_CODE[0]).text().is_some_and(|uri| !uri.contains("://"));
            return Change::surest(changes.into_iter().chain(unpackaged.then(|| Certainty::Unjudged.into())));
        }
        if [before, after].iter().all(|it| it.property_node(name).is_some() && it.property(name) != Value::Absent) {
            let effect = if known.replaces.contains(&name) { ", which replaces the resource" } else { "" };
            return self.property(before, after, name, Certainty::Different, effect);
        }
        let follows = known.follows.get(name).into_iter().flatten();
        let follows = Change::surest(follows.map(|path| self.property(before, after, path, Certainty::Different, "")));
        let sure = known
            .replaces
            .iter()
            .map(|path| self.property(before, after, path, Certainty::Different, ", which replaces the resource"));
        let unsure = known
            .may_replace
            .iter()
            .map(|path| self.property(before, after, path, Certainty::Unlikely, ", which may replace the resource"));
        let replaced = Change::surest(sure.chain(unsure));
        let limit = match after.is_identified_by(name) {
            _ if replaced.is_same() => Certainty::Same,
            // CloudFormation refuses to replace a resource that keeps its given name, so no new value comes of it.
            true if self.may_share_name(before, after) => Certainty::Possible,
            true => Certainty::Different,
            false => Certainty::Unlikely,
        };
        Change::surest([follows, replaced.at_most(limit)])
    }
}
