//! Parameter types, and the value that `Ref` gives for what was passed.

use super::functions;
use super::value::{STORED, Value};
use crate::analysis::schema::Shape;

const AWS_TYPES: [&str; 10] = [
    "AWS::EC2::AvailabilityZone::Name",
    "AWS::EC2::Image::Id",
    "AWS::EC2::Instance::Id",
    "AWS::EC2::KeyPair::KeyName",
    "AWS::EC2::SecurityGroup::GroupName",
    "AWS::EC2::SecurityGroup::Id",
    "AWS::EC2::Subnet::Id",
    "AWS::EC2::Volume::Id",
    "AWS::EC2::VPC::Id",
    "AWS::Route53::HostedZone::Id",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Member {
    String,
    Number,
    /// The id of something in the account, or a Parameter Store key.
    Aws,
    /// The documentation does not list it, yet CloudFormation is not known to refuse it.
    Undocumented,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ParameterType {
    pub member: Member,
    pub list: bool,
    /// What is passed is a Parameter Store key.
    pub stored: bool,
}

fn inside<'a>(name: &'a str, wrapper: &str) -> Option<&'a str> {
    name.strip_prefix(wrapper)?.strip_prefix('<')?.strip_suffix('>')
}

impl ParameterType {
    /// None for a type that CloudFormation refuses.
    pub fn parse(name: &str) -> Option<Self> {
        let stored = inside(name, "AWS::SSM::Parameter::Value");
        let outer = stored.unwrap_or(name);
        let item = inside(outer, "List").or((outer == "CommaDelimitedList").then_some("String"));
        let member = match item.unwrap_or(outer) {
            "String" => Member::String,
            "Number" => Member::Number,
            other if AWS_TYPES.contains(&other) || other == "AWS::SSM::Parameter::Name" => Member::Aws,
            // This is Parameter Store's own word for a list, and CloudFormation answers it with "types not supported".
            "StringList" if item.is_none() => return None,
            other if other.starts_with("AWS::SSM::Parameter::Value") => return None,
            _ if stored.is_some() || item.is_some() => Member::Undocumented,
            _ => return None,
        };
        Some(Self { member, list: item.is_some(), stored: stored.is_some() })
    }

    /// The type that a refused one was surely meant to be.
    pub fn corrected(name: &str) -> Option<String> {
        let plain = ["String", "Number", "CommaDelimitedList"].into_iter().chain(AWS_TYPES);
        let spelled = plain.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
        let listed = inside(name, "List").and_then(|item| inside(item, "AWS::SSM::Parameter::Value"));
        match name {
            "Boolean" | "Bool" => Some("String".to_owned()),
            "Integer" | "Int" | "Float" => Some("Number".to_owned()),
            "StringList" | "List" => Some("CommaDelimitedList".to_owned()),
            "AWS::SSM::Parameter::Value<StringList>" => Some("AWS::SSM::Parameter::Value<List<String>>".to_owned()),
            _ => spelled.map(str::to_owned).or(listed.map(|item| format!("AWS::SSM::Parameter::Value<List<{item}>>"))),
        }
    }

    pub fn shape(self) -> Shape {
        match self.member {
            _ if self.list => Shape::List,
            Member::Undocumented => Shape::Any,
            _ => Shape::String,
        }
    }

    pub fn typed(self, passed: Value) -> Value {
        match &passed {
            _ if self.stored => Value::call(STORED, vec![passed], self.shape()),
            Value::Literal(text) if self.list => {
                Value::List(text.split(',').map(|item| Value::literal(item.trim())).collect())
            }
            _ if self.list => functions::split(Value::literal(","), passed),
            _ => passed,
        }
    }
}
