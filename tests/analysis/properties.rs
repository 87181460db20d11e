//! What holds for any templates, tried on estates that a seed decides.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::change::{Change, change};

const SEEDS: std::ops::Range<u64> = 0..40;

/// Makes the same choices for both sides of a seed, but for a few that are the head's own.
struct Dice {
    shared: Rng,
    own: Option<Rng>,
}

impl Dice {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        let shared = self.shared.u64(..);
        let own = self.own.as_mut().and_then(|own| (own.u8(..10) == 0).then(|| own.u64(..)));
        options[(own.unwrap_or(shared) % options.len() as u64) as usize].clone()
    }

    fn name(&mut self) -> Value {
        let word = self.pick(&["a", "b", "c", "d", "e", "f", "g", "h_h"]);
        let built = |start: &str| json!({"Fn::Sub": format!("${{{start}}}-{word}")});
        self.pick(&[json!(word), json!(word), json!(word), built("Env"), built("AWS::StackName")])
    }

    fn value(&mut self, depth: usize) -> Value {
        let import = json!({"Fn::ImportValue": self.name()});
        let leaf = self.pick(&[
            json!("x"),
            json!("yes"),
            json!(7),
            json!({"Ref": "Env"}),
            json!({"Ref": "Ids"}),
            json!({"Ref": "Vpc"}),
            json!({"Fn::GetAtt": ["Queue", "Arn"]}),
            json!({"Fn::GetAtt": ["Child", "Outputs.O0"]}),
            json!({"Fn::FindInMap": ["M", {"Ref": "Env"}, "v"]}),
            import.clone(),
            import,
        ]);
        if depth == 0 {
            return leaf;
        }
        let (a, b) = (self.value(depth - 1), self.value(depth - 1));
        let join = json!({"Fn::Join": ["-", [a, b]]});
        self.pick(&[leaf.clone(), leaf, json!({"Fn::If": ["Prod", a, b]}), join, json!({"Fn::Split": [",", a]})])
    }

    fn template(&mut self, nests: bool) -> Value {
        let env = self.pick(&[
            json!({"Type": "String"}),
            json!({"Type": "String", "Default": "dev"}),
            json!({"Type": "String", "Default": "prod"}),
        ]);
        let mut template = json!({
            "Parameters": {"Env": env, "Ids": {"Type": self.pick(&["CommaDelimitedList", "String", "Number"]), "Default": "1"}},
            "Mappings": {"M": {"dev": {"v": self.pick(&["m", "n"])}, "prod": {"v": "p"}}},
            "Conditions": {"Prod": {"Fn::Equals": [{"Ref": "Env"}, "prod"]}, "Always": {"Fn::Equals": [1, 1]}},
            "Resources": {
                "Vpc": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": self.pick(&["10.0.0.0/16", "10.1.0.0/16"])}},
                "Queue": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": {"Fn::ImportValue": self.name()}}},
                "Fn": {"Type": "AWS::Lambda::Function", "Properties": {"Role": self.value(1), "Layers": self.value(1)}},
            },
        });
        if nests {
            let properties = json!({"TemplateURL": "child.template", "Parameters": {self.pick(&["Env", "Ids", "Other"]): self.value(0)}});
            template["Resources"]["Child"] = json!({"Type": "AWS::CloudFormation::Stack", "Properties": properties});
        }
        for id in ["O0", "O1", "O2"] {
            let condition = self.pick(&["Always", "Always", "Prod"]);
            template["Outputs"][id] =
                json!({"Condition": condition, "Value": self.value(1), "Export": {"Name": self.name()}});
        }
        template
    }
}

/// The change of a seed, with each template spelled by `write`.
fn estate(seed: u64, mut write: impl FnMut(&Value) -> String) -> Change {
    let mut files = change(&[]);
    for (side, own) in [("base", None), ("head", Some(Rng::with_seed(!seed)))] {
        let mut dice = Dice { shared: Rng::with_seed(seed), own };
        for name in ["net", "data", "app", "child"] {
            files = files.file(&format!("{side}/{name}.template"), write(&dice.template(name == "app")));
        }
    }
    files
}

/// YAML with short-form functions and its keys in any order.
fn shuffled(value: &Value, rng: &mut Rng) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| shuffled(item, rng)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let (key, only) = entries.iter().next().unwrap();
            if (key == "Ref" || key.starts_with("Fn::")) && !only.is_object() {
                return format!("!{} {}", key.trim_start_matches("Fn::"), shuffled(only, rng));
            }
            let mut entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{key}: {}", shuffled(value, rng))).collect();
            rng.shuffle(&mut entries);
            format!("{{{}}}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

/// What a report says, without where each thing stands and without code.
fn substance(change: &Change) -> Vec<String> {
    let report = change.report().0;
    let mut lines = vec![report["unchecked"].to_string()];
    for list in ["findings", "preexisting"] {
        let fields = ["severity", "rule", "stack", "subject", "fingerprint", "consumers"];
        lines.extend(
            report[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|finding| format!("{list} {:?}", fields.map(|key| finding[key].to_string()))),
        );
    }
    lines.extend(report["plan"].as_array().unwrap().iter().map(|step| step["deploy"].to_string()));
    lines
}

#[test]
fn a_side_against_itself_introduces_nothing() {
    let mut faults = BTreeSet::new();
    for seed in SEEDS {
        let report = estate(seed, Value::to_string).arguments("--base head --head head").report();
        assert_eq!(report.list("findings"), [""; 0], "seed {seed}");
        faults.extend(report.list("preexisting").iter().map(|line| line.split(' ').nth(1).unwrap().to_owned()));
    }
    assert!(faults.len() >= 10, "the estates break too few rules: {faults:?}");
}

#[test]
fn spelling_and_key_order_give_one_report() {
    for seed in SEEDS {
        let mut rng = Rng::with_seed(seed);
        let from_json = substance(&estate(seed, Value::to_string));
        let block = estate(seed, |template| serde_yaml::to_string(template).unwrap().replace(" yes\n", " 'yes'\n"));
        assert_eq!(substance(&block), from_json, "seed {seed}");
        assert_eq!(
            substance(&estate(seed, |template| format!("---\n{}", shuffled(template, &mut rng)))),
            from_json,
            "seed {seed}"
        );
    }
}

#[test]
fn equal_input_gives_equal_bytes() {
    for seed in SEEDS {
        let [first, second] = [(); 2].map(|()| estate(seed, Value::to_string).run().stdout);
        assert!(!first.is_empty() && first == second, "seed {seed}");
    }
}
