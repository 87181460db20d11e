//! A root stack and whoever deploys it: the config, a deploy tool's file, or a caller that is not in sight.

use std::sync::Arc;

use super::draft::Draft;
use super::imports::missing_output;
use super::judgment::Judgment;
use super::parameters::is_final;
use super::update::Update;
use crate::analysis::assembly::{Argument, Deployment, OutputRead, ReadTarget, Tool};
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::{ParameterType, Stack};
use crate::analysis::files::without_extension;
use crate::analysis::outside::{LinkKind, output_link_name};
use crate::analysis::report::catalogue::{
    OUTPUT_MISSING, PARAMETER_NOW_REQUIRED, PARAMETER_REMOVED, PARAMETER_TYPE_CHANGED, PARAMETER_UNKNOWN,
};
use crate::analysis::report::{Cure, Severity, Unchecked, UncheckedCode};
use crate::analysis::seams::Match;
use crate::analysis::template::Node;
use crate::analysis::text::{quoted, series};

/// Judges what a root's deployment passes and reads against the templates of its own side.
pub fn judge(update: Update<'_>, stack: &Arc<Stack>, judgment: &mut Judgment) -> Budgeted<()> {
    let Some(deployment) = stack.root().deployment().filter(|_| stack.is_root()) else { return Ok(()) };
    deployment.reads.iter().try_for_each(|read| judge_read(update, stack, read, judgment))?;
    if stack.is_open("Parameters") {
        return Ok(());
    }
    let declarations = stack.document().section("Parameters");
    let omitted: Vec<_> =
        declarations.filter(|declaration| !deployment.arguments.contains_key(declaration.key())).collect();
    for (name, argument) in deployment.arguments.iter().filter(|(name, _)| stack.scope.parameter(name).is_none()) {
        judgment.add(unknown(stack, deployment, name, argument, &omitted))?;
    }
    // The other tools take further values on the command line, and reuse stored ones.
    if deployment.is_complete && matches!(deployment.tool, Tool::Sceptre | Tool::GitSync) {
        for declaration in omitted.iter().filter(|declaration| is_required(**declaration)) {
            judgment.add(not_passed(stack, deployment, *declaration))?;
        }
    }
    Ok(())
}

fn is_required(declaration: Node<'_>) -> bool {
    declaration.get("Default").is_none()
}

fn unknown(
    stack: &Arc<Stack>,
    deployment: &Deployment,
    name: &str,
    argument: &Argument,
    omitted: &[Node<'_>],
) -> Draft {
    let caller = argument.at.as_ref().map_or("The config".to_owned(), |at| quoted(&at.source.path));
    let outcome = match deployment.tool {
        Tool::Sceptre if argument.is_certain => "Sceptre hands it on, and CloudFormation refuses it.",
        Tool::Sceptre => "CloudFormation refuses it whenever Sceptre does pass it.",
        Tool::Sam => "`sam deploy` drops the value without a word.",
        Tool::GitSync => "The value has no effect, and the sync may be refused.",
        Tool::Config => "`aws cloudformation deploy` and `sam deploy` drop the value without a word; other tools fail.",
        Tool::ParameterFile => {
            "If the file is this template's, as its name suggests, the value is dropped without a word or the deploy fails."
        }
    };
    let (to, parameter) = (quoted(&stack.name), quoted(name));
    let message = format!("{caller} passes {parameter} to {to}, which has no such parameter. {outcome}");
    let advice = match omitted {
        [] => "Stop passing it, or declare it in the template.".to_owned(),
        _ => {
            let names = series(omitted.iter().map(|declaration| declaration.key()));
            format!("Stop passing it, or pass it under a name that the template has: {names}.")
        }
    };
    let top = stack.document().root();
    let mut draft = Draft::new(&PARAMETER_UNKNOWN, stack, name, message, advice)
        .in_tool_file(argument.at.as_ref(), "the value")
        .at(stack, top.get("Parameters").unwrap_or(top).id(), "the template's parameters")
        .because(format!("{caller} passes them, and {to} does not declare them. {outcome}"));
    if deployment.tool == Tool::Sceptre && argument.is_certain {
        draft.severity = Severity::Error;
    }
    if deployment.tool == Tool::Sam {
        draft
    } else {
        draft.refused(format!("Parameters: [{name}] do not exist in the template"))
    }
}

fn not_passed(stack: &Arc<Stack>, deployment: &Deployment, declaration: Node<'_>) -> Draft {
    let (file, name, to) = (quoted(&deployment.file), declaration.key(), quoted(&stack.name));
    let message = format!("{file} passes no value for {} to {to}, and it has no default.", quoted(name));
    Draft::new(&PARAMETER_NOW_REQUIRED, stack, name, message, format!("Pass it in {file}, or give it a default."))
        .at(stack, declaration.id(), "the parameter")
        .because(format!("{file} does not pass them to {to}."))
}

fn judge_read(update: Update<'_>, reader: &Arc<Stack>, read: &OutputRead, judgment: &mut Judgment) -> Budgeted<()> {
    if let ReadTarget::Deployment(file) = &read.target
        && !reader.root().artifact.bundle.files.contains_key(file)
        && update.base.tool_read_target(reader, read)?.is_some()
    {
        let (stack, output) = (quoted(&reader.name), quoted(&read.output));
        let message = format!(
            "{stack} reads the output {output} of {}, which is gone. Sceptre refuses a dependency that has no config.",
            quoted(file)
        );
        let draft =
            Draft::new(&OUTPUT_MISSING, reader, &read.output, message, "Keep that file, or read from another stack.");
        return judgment.add(draft.in_tool_file(Some(&read.at), "the read").proven(read.is_certain));
    }
    if let Some((target, sure)) = update.head.tool_read_target(reader, read)? {
        let draft =
            missing_output(reader, target, &read.output, |draft| draft.in_tool_file(Some(&read.at), "the read"));
        return draft.map_or(Ok(()), |draft| judgment.add(draft.proven(sure == Match::Certain && read.is_certain)));
    }
    let (target, cure) = match &read.target {
        ReadTarget::Deployment(file) => (without_extension(file), Cure::upload(quoted(file))),
        ReadTarget::Name(name) => (name.as_str(), Cure::upload_stack(name)),
    };
    let name = output_link_name(target, &read.output);
    if update.outside.named(LinkKind::Output, &name).is_empty() {
        let reason = format!(
            "It reads the output {} of {}, a stack that is not in sight.",
            quoted(&read.output),
            quoted(target)
        );
        judgment.list(Unchecked::new(UncheckedCode::StackOutputUnseen, &reader.name, reason).cured_by(cure));
    }
    Ok(())
}

/// Reports the changes that break whoever deploys a root stack, unless they follow.
pub fn changed_parameters(update: Update<'_>, judgment: &mut Judgment) -> Budgeted<()> {
    // CDK declares and fills the parameters whose names start so.
    const FILLED_BY_CDK: [&str; 3] = ["BootstrapVersion", "AssetParameters", "SsmParameterValue"];
    let is_in_sight = |stack: &Stack| !stack.root().template_is_unseen();
    for (old, new) in update.paired_roots().filter(|(old, new)| is_in_sight(old) && is_in_sight(new)) {
        let deployment = new.root().deployment();
        let is_passed = |name: &str| deployment.is_some_and(|deployment| deployment.arguments.contains_key(name));
        let is_complete = deployment.is_some_and(|deployment| deployment.is_complete);
        let tool = new.root().tool();
        let is_for_caller = |declaration: &Node<'_>| {
            new.root().cdk().is_none() || !FILLED_BY_CDK.iter().any(|start| declaration.key().starts_with(start))
        };
        for declaration in new.document().section("Parameters").filter(is_for_caller) {
            let (name, before) = (declaration.key(), old.document().entry("Parameters", declaration.key()));
            // A value that the tool's file states is judged against the new type itself.
            let is_judged =
                new.root().program().is_some() && new.root().parameters.get(name).is_some_and(|text| is_final(text));
            let changed =
                before.filter(|_| !is_judged).and_then(|before| type_changed((old, before), (new, declaration)));
            // `judge` reports what Sceptre and Git sync leave out.
            let is_covered = is_passed(name)
                || new.root().parameters.contains_key(name)
                || is_complete && matches!(tool, Some(Tool::Sceptre | Tool::GitSync));
            let required = (!is_covered).then(|| now_required(before, new, declaration)).flatten();
            changed.into_iter().chain(required).try_for_each(|draft| judgment.add(draft))?;
        }
        for declaration in old.document().section("Parameters").filter(is_for_caller) {
            // A caller in sight that still passes it is `parameter-unknown`. `sam deploy` drops what is not declared.
            let is_covered = is_passed(declaration.key()) || is_complete || tool == Some(Tool::Sam);
            if !is_covered && new.document().entry("Parameters", declaration.key()).is_none() {
                judgment.add(removed(old, declaration, new))?;
            }
        }
    }
    Ok(())
}

fn type_changed((old, before): (&Arc<Stack>, Node<'_>), (new, after): (&Arc<Stack>, Node<'_>)) -> Option<Draft> {
    let (old_type, new_type) = (before.get("Type")?, after.get("Type")?);
    let (from, to) = (old_type.text()?, new_type.text()?);
    if from == to || ParameterType::parse(from).is_none() || ParameterType::parse(to).is_none() {
        return None;
    }
    let (name, stack, from, to) = (quoted(after.key()), quoted(&new.name), quoted(from), quoted(to));
    let message = format!(
        "The parameter {name} of {stack} changes from {from} to {to}. Its stored value, or the one passed, may no \
         longer fit."
    );
    let advice = "Pass a value of the new type with the next deploy.";
    let draft = Draft::new(&PARAMETER_TYPE_CHANGED, new, after.key(), message, advice);
    Some(draft.at(new, new_type.id(), "the new type").at_base(old, old_type.id(), "the old type"))
}

fn now_required(before: Option<Node<'_>>, new: &Arc<Stack>, declaration: Node<'_>) -> Option<Draft> {
    if !is_required(declaration) || before.is_some_and(is_required) {
        return None;
    }
    let (stack, name) = (quoted(&new.name), declaration.key());
    let how = match before {
        Some(_) => "loses its default. A deploy that neither passes it nor reuses a stored value fails",
        None => "is new and has no default. A deploy that does not pass it fails",
    };
    let file = new.root().deployment().map(|deployment| &deployment.file).filter(|file| !file.is_empty());
    let place = file.map_or("wherever the stack is deployed".to_owned(), |file| format!("in {}", quoted(file)));
    let message = format!("The parameter {} of {stack} {how}.", quoted(name));
    let draft =
        Draft::new(&PARAMETER_NOW_REQUIRED, new, name, message, format!("Give it a default, or pass it {place}."));
    Some(
        draft
            .at(new, declaration.id(), "the parameter")
            .because(format!("A deploy of {stack} that does not pass them fails.")),
    )
}

fn removed(old: &Arc<Stack>, declaration: Node<'_>, new: &Arc<Stack>) -> Draft {
    let (stack, name) = (quoted(&new.name), declaration.key());
    let message = format!("{stack} loses the parameter {}. A deploy that still passes it fails.", quoted(name));
    let advice = "Stop passing it wherever the stack is deployed, or keep it declared until then.";
    Draft::new(&PARAMETER_REMOVED, new, name, message, advice)
        .at_base(old, declaration.id(), "the parameter")
        .because(format!("A deploy of {stack} that still passes them fails."))
}
