//! CDK code in five languages. It uses only the core library, and needs to know nothing of the app but logical ids.

use serde_json::Value;

use super::{Snippet, call, string_literal};
use crate::analysis::report::Language::{self, CSharp, Go, Java, Python, TypeScript};

#[derive(Clone, Copy)]
pub struct Writer(pub Language);

impl Writer {
    /// A member's name, from the one that it has in TypeScript.
    fn member(self, name: &str) -> String {
        match self.0 {
            TypeScript | Java => name.to_owned(),
            Python => name
                .chars()
                .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]))
                .collect(),
            CSharp | Go => name[..1].to_uppercase() + &name[1..],
        }
    }

    fn class(self, name: &str) -> String {
        match self.0 {
            Java => format!("software.amazon.awscdk.{name}"),
            CSharp => format!("Amazon.CDK.{name}"),
            _ => format!("cdk.{name}"),
        }
    }

    /// A static method. Go spells out the `optional` arguments.
    fn function(self, class: &str, name: &str, arguments: &[String], optional: usize) -> String {
        let (dot, nils) = if self.0 == Go { ('_', ", nil".repeat(optional)) } else { ('.', String::new()) };
        format!("{}{dot}{}({}{nils})", self.class(class), self.member(name), arguments.join(", "))
    }

    fn method(self, receiver: &str, name: &str, arguments: &[String]) -> String {
        let end = if matches!(self.0, Python | Go) { "" } else { ";" };
        format!("{receiver}.{}({}){end}", self.member(name), arguments.join(", "))
    }

    fn text(self, text: &str) -> String {
        if self.0 == Go { format!("jsii.String({})", string_literal(text)) } else { string_literal(text) }
    }

    /// Plain data.
    fn literal(self, value: &Value) -> String {
        match value {
            Value::String(text) => string_literal(text),
            Value::Bool(true) if self.0 == Python => "True".to_owned(),
            Value::Bool(false) if self.0 == Python => "False".to_owned(),
            Value::Null => self.literal(&serde_json::json!({"Ref": "AWS::NoValue"})),
            Value::Number(number) if self.0 == Java && number.as_i64().is_some_and(|it| i32::try_from(it).is_err()) => {
                format!("{number}L")
            }
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            Value::Array(items) => {
                let items = items.iter().map(|item| self.literal(item)).collect::<Vec<_>>().join(", ");
                match self.0 {
                    TypeScript | Python => format!("[{items}]"),
                    Java => format!("java.util.List.of({items})"),
                    CSharp => format!("new object[] {{ {items} }}"),
                    Go => format!("[]interface{{}}{{{items}}}"),
                }
            }
            Value::Object(entries) => {
                let entry = |(key, value): (&String, &Value)| {
                    let (key, value) = (string_literal(key), self.literal(value));
                    match self.0 {
                        Java => format!("java.util.Map.entry({key}, {value})"),
                        CSharp => format!("[{key}] = {value}"),
                        _ => format!("{key}: {value}"),
                    }
                };
                let entries = entries.iter().map(entry).collect::<Vec<_>>().join(", ");
                match self.0 {
                    TypeScript => format!("{{ {entries} }}"),
                    Python => format!("{{{entries}}}"),
                    Java => format!("java.util.Map.ofEntries({entries})"),
                    CSharp => format!("new System.Collections.Generic.Dictionary<string, object> {{ {entries} }}"),
                    Go => format!("map[string]interface{{}}{{{entries}}}"),
                }
            }
        }
    }

    /// Something that CDK writes into the template as `value`, of no particular type.
    fn token(self, value: &Value) -> String {
        match call(value).map(|(name, argument)| (name, argument.as_array().map(Vec::as_slice))) {
            Some(("Fn::GetAtt", Some([Value::String(id), Value::String(attribute)]))) => {
                self.function("Fn", "getAtt", &[self.text(id), self.text(attribute)], 0)
            }
            _ => self.literal(value),
        }
    }

    fn string(self, value: &Value) -> String {
        match (value, call(value)) {
            (Value::String(text), _) => self.text(text),
            (Value::Number(_) | Value::Bool(_), _) => self.text(&value.to_string()),
            (_, Some(("Ref", Value::String(id)))) => self.function("Fn", "ref", &[self.text(id)], 0),
            (_, Some(("Fn::ImportValue", name))) => self.function("Fn", "importValue", &[self.string(name)], 0),
            (_, Some(("Fn::Join", Value::Array(arguments)))) if arguments.len() == 2 && !arguments[1].is_array() => {
                let list = self.function("Token", "asList", &[self.token(&arguments[1])], 1);
                self.function("Fn", "join", &[self.string(&arguments[0]), list], 0)
            }
            _ => self.function("Token", "asString", &[self.token(value)], 1),
        }
    }

    /// A string, or the list that a `Fn::Split` makes.
    pub fn any(self, value: &Value) -> String {
        match call(value).map(|(name, argument)| (name, argument.as_array().map(Vec::as_slice))) {
            Some(("Fn::Split", Some([delimiter, text]))) => {
                self.function("Fn", "split", &[self.string(delimiter), self.string(text)], 1)
            }
            _ => self.string(value),
        }
    }

    fn construct(self, class: &str, id: &str, props: &[(&str, String)]) -> String {
        let lines = |line: &dyn Fn(String, &str) -> String| -> String {
            props.iter().map(|(name, code)| line(self.member(name), code) + "\n").collect()
        };
        let (full, id) = (self.class(class), self.text(&format!("Keep{id}")));
        match self.0 {
            TypeScript => {
                format!("new {full}(this, {id}, {{\n{}}})", lines(&|name, code| format!("  {name}: {code},")))
            }
            Python => format!("{full}(\n    self,\n    {id},\n{})", lines(&|name, code| format!("    {name}={code},"))),
            Java => format!(
                "{full}.Builder.create(this, {id})\n{}    .build()",
                lines(&|name, code| format!("    .{name}({code})"))
            ),
            CSharp => format!(
                "new {full}(this, {id}, new {full}Props\n{{\n{}}})",
                lines(&|name, code| format!("    {name} = {code},"))
            ),
            Go => format!(
                "cdk.New{class}(stack, {id}, &{full}Props{{\n{}}})",
                lines(&|name, code| format!("\t{name}: {code},"))
            ),
        }
    }

    pub fn statement(self, snippet: &Snippet) -> String {
        match snippet {
            Snippet::Output { id, body } => {
                let mut props = vec![("value", self.string(&body["Value"]))];
                props.extend(body.pointer("/Export/Name").map(|name| ("exportName", self.string(name))));
                self.method(&self.construct("CfnOutput", id, &props), "overrideLogicalId", &[self.text(id)])
            }
            Snippet::Resource { id, body } => self.resource(id, body),
            Snippet::Override { path, value } => {
                let inner: Vec<_> = path[2..].iter().map(|key| key.replace('\\', r"\\").replace('.', r"\.")).collect();
                self.with_resource(
                    &path[1],
                    &self.method("r", "addOverride", &[self.text(&inner.join(".")), self.literal(value)]),
                )
            }
        }
    }

    fn resource(self, id: &str, body: &Value) -> String {
        let mut props = vec![("type", self.string(&body["Type"]))];
        let pointer = if self.0 == Go { "&" } else { "" };
        props.extend(body.get("Properties").map(|it| ("properties", format!("{pointer}{}", self.literal(it)))));
        let name = format!("kept{}", id.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let created = self.construct("CfnResource", id, &props);
        let mut lines = vec![
            match self.0 {
                TypeScript => format!("const {name} = {created};"),
                Python => format!("{name} = {created}"),
                Java | CSharp => format!("var {name} = {created};"),
                Go => format!("{name} := {created}"),
            },
            self.method(&name, "overrideLogicalId", &[self.text(id)]),
        ];
        let others =
            body.as_object().into_iter().flatten().filter(|(key, _)| !["Type", "Properties"].contains(&key.as_str()));
        lines.extend(
            others.map(|(key, value)| self.method(&name, "addOverride", &[self.text(key), self.literal(value)])),
        );
        lines.join("\n")
    }

    /// Runs `action` with `r` bound to the stack's resource of that logical id.
    fn with_resource(self, id: &str, action: &str) -> String {
        let (id, class) = (string_literal(id), self.class("CfnResource"));
        match self.0 {
            TypeScript => format!(
                "for (const r of this.node.findAll()) {{\n  if ({class}.isCfnResource(r) && r.stack === this && this.resolve(r.logicalId) === {id}) {{\n    {action}\n  }}\n}}"
            ),
            Python => format!(
                "for r in self.node.find_all():\n    if isinstance(r, {class}) and r.stack is self and self.resolve(r.logical_id) == {id}:\n        {action}"
            ),
            Java => format!(
                "for (var c : this.getNode().findAll()) {{\n    if (c instanceof {class} r && r.getStack() == this && {id}.equals(this.resolve(r.getLogicalId()))) {{\n        {action}\n    }}\n}}"
            ),
            CSharp => format!(
                "foreach (var c in this.Node.FindAll())\n{{\n    if (c is {class} r && r.Stack == this && {id}.Equals(this.Resolve(r.LogicalId)))\n    {{\n        {action}\n    }}\n}}"
            ),
            Go => format!(
                "for _, c := range *stack.Node().FindAll(constructs.ConstructOrder_PREORDER) {{\n\tif r, ok := c.({class}); ok && *r.Stack().Node().Path() == *stack.Node().Path() && stack.Resolve(r.LogicalId()) == {id} {{\n\t\t{action}\n\t}}\n}}"
            ),
        }
    }
}
