//! Whether an update changes an attribute of a resource, above all because it replaces the resource.

use super::change::{Certainty, Change};
use super::resource::Resource;
use super::values::{Attribute, Values};
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::Value;
use crate::analysis::schema::{self, ResourceType};
use crate::analysis::text::quoted;

/// `Ref: Function.Version` names a resource whose logical id SAM derives from the function's code.
const SAM_VERSION: &str = "Version";
const REPLACES: &str = ", which replaces the resource";

pub(super) fn attribute_change(values: &Values<'_>, attribute: &Attribute) -> Budgeted<Change> {
    match (attribute.resource_in(values.base), attribute.resource_in(values.head)) {
        (Some(before), Some(after)) => ResourceUpdate { values, before, after }.attribute(&attribute.name),
        // A transform makes the resource on both sides.
        (None, None) => Ok(Change::SAME),
        _ => Ok(Certainty::Possible.into()),
    }
}

/// One logical id, as the base and the head declare it.
struct ResourceUpdate<'a> {
    values: &'a Values<'a>,
    before: Resource<'a>,
    after: Resource<'a>,
}

impl ResourceUpdate<'_> {
    fn attribute(&self, name: &str) -> Budgeted<Change> {
        let Self { before, after, .. } = *self;
        if before.type_name != after.type_name {
            return Ok(self.type_change());
        }
        let Some(schema) = after.schema else { return self.opaque_attribute(name) };
        let follows = schema.follows.get(name).map_or(&[][..], Vec::as_slice);
        if schema.base.is_some() && name == SAM_VERSION {
            let change = self.properties(follows, Certainty::Different, ", so SAM publishes a new version")?;
            // Until the template is packaged, it names a folder and not the code in it.
            let is_unpackaged = after.property("CodeUri")?.text().is_some_and(|uri| !uri.contains("://"));
            return Ok(if is_unpackaged { change.and(Certainty::Unjudged.into()) } else { change });
        }
        let states = |resource: Resource<'_>| {
            Ok(resource.property_node(name).is_some() && resource.property(name)? != Value::Absent)
        };
        if states(before)? && states(after)? {
            let effect = if schema.replaces.contains(&name) { REPLACES } else { "" };
            return self.property(name, Certainty::Different, effect);
        }
        Ok(self.properties(follows, Certainty::Different, "")?.and(self.through_replacement(schema, name)?))
    }

    fn type_change(&self) -> Change {
        // A SAM type and the type that it becomes are one kind of resource.
        let [old, new] = [self.before, self.after]
            .map(|resource| resource.schema.map(|schema| schema.base.unwrap_or(resource.type_name)));
        let is_other_kind = old.zip(new).is_some_and(|(old, new)| old != new);
        let certainty = if is_other_kind { Certainty::Different } else { Certainty::Unlikely };
        let sentence = || format!("{} gets another type.", quoted(self.after.node.key()));
        self.after.blamed(certainty.into(), self.after.node, sentence)
    }

    /// An attribute of a custom resource, of an unseen nested stack, or of a type that has no schema.
    fn opaque_attribute(&self, name: &str) -> Budgeted<Change> {
        let Self { values, before, after } = *self;
        // A nested stack is never replaced, so only its outputs can change.
        if schema::is_nested_stack(after.type_name) && !name.starts_with("Outputs.") {
            return Ok(Change::SAME);
        }
        let change = values.compare(&before.all_properties()?, &after.all_properties()?, after.stack)?;
        Ok(after.blamed(change.at_most(Certainty::Unlikely), after.node, || {
            let id = quoted(after.node.key());
            format!("The properties of {id} change, and the templates do not show what it returns then.")
        }))
    }

    fn through_replacement(&self, schema: &ResourceType, attribute: &str) -> Budgeted<Change> {
        let sure = self.properties(&schema.replaces, Certainty::Different, REPLACES)?;
        let unsure = self.properties(&schema.may_replace, Certainty::Unlikely, ", which may replace the resource")?;
        let replaced = sure.and(unsure);
        if replaced.is_same() {
            return Ok(replaced);
        }
        Ok(replaced.at_most(match self.after.is_identified_by(attribute) {
            // CloudFormation refuses to replace a resource that keeps its given name, so no new value comes of it.
            true => Certainty::different_if(!self.values.may_share_name(self.before, self.after)?),
            false => Certainty::Unlikely,
        }))
    }

    fn properties(&self, paths: &[&str], limit: Certainty, effect: &str) -> Budgeted<Change> {
        Change::surest(paths.iter().map(|path| self.property(path, limit, effect)))
    }

    /// `effect` ends the sentence that names the property as the cause.
    fn property(&self, path: &str, limit: Certainty, effect: &str) -> Budgeted<Change> {
        let Self { values, before, after } = *self;
        let (old, new) = (before.property(path)?, after.property(path)?);
        let change = values.compare(&old, &new, after.stack)?;
        if change.is_same() {
            return Ok(change);
        }
        let node_in = |resource: Resource<'_>| resource.property_node(path).unwrap_or(resource.node).id();
        let may_state_default = [&old, &new].contains(&&Value::Absent)
            && after.schema.is_some_and(|schema| schema.defaulted.contains(&path));
        let may_be_rewritten =
            [before, after].into_iter().any(|resource| resource.stack.may_rewrite(node_in(resource)));
        let change = change.at_most(Certainty::different_if(!may_state_default && !may_be_rewritten));
        let verb = if change.certainty == Certainty::Different { "changes" } else { "may change" };
        Ok(after.blamed(change.at_most(limit), after.stack.node(node_in(after)), || {
            let (property, id) = (quoted(path.replace("/*", "").replace('/', ".")), quoted(after.node.key()));
            format!("{property} of {id} {verb}{}{effect}.", from_to(&old, &new))
        }))
    }
}

/// "from `a` to `b`", for a sentence.
fn from_to(old: &Value, new: &Value) -> String {
    let short = |value: &Value| matches!(value, Value::Literal(_) | Value::Concat(_)) && value.weight(120) <= 120;
    if short(old) && short(new) && old != new {
        format!(" from {} to {}", quoted(old), quoted(new))
    } else {
        String::new()
    }
}
