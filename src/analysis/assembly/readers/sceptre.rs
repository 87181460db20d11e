//! Sceptre's projects. Each `config/GROUP/NAME.yaml` is a stack, and inherits from the `config.yaml` of each folder
//! above it. Jinja and resolvers are not run, so what they give is unknown.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::declaration::{Declaration, Reading, text_of};
use super::jinja::{Masked, has_expression};
use crate::analysis::assembly::deployment::{Argument, Deployment, FileLine, OutputRead, ReadTarget, Tool, unresolved};
use crate::analysis::assembly::environment::Environment;
use crate::analysis::error::InputError;
use crate::analysis::files::tools::{SCEPTRE_GROUP_FILE, sceptre_path};
use crate::analysis::files::{join_path, split_path, without_extension};
use crate::analysis::report::{Cure, Unchecked, UncheckedCode};
use crate::analysis::template::{self, Document, Kind, Node, Source};
use crate::analysis::text::{quoted, series};

pub fn read(reading: &mut Reading<'_>) -> Result<(), InputError> {
    let artifact = reading.artifact.clone();
    let mut groups: HashMap<String, Result<Arc<File>, InputError>> = HashMap::default();
    for (path, source) in &artifact.bundle.files {
        let Some((project, below)) = sceptre_path(path).filter(|_| !split_path(path).1.starts_with("config.")) else {
            continue;
        };
        let folders = [0].into_iter().chain(below.match_indices('/').map(|(slash, _)| slash + 1));
        let group_paths = folders.map(|end| format!("{project}config/{}{SCEPTRE_GROUP_FILE}", &below[..end]));
        let sources: Vec<_> = group_paths.filter_map(|path| artifact.bundle.files.get(&path)).collect();
        let names_template = |source: &Source| {
            source.text().lines().any(|line| ["template:", "template_path:"].iter().any(|key| line.starts_with(key)))
        };
        if !names_template(source) && !sources.iter().any(|group| names_template(group)) {
            continue;
        }
        reading.claimed_files.extend(sources.iter().map(|group| group.path.clone()).chain([path.clone()]));
        let mut chain = Chain { files: Vec::new(), has_gap: false };
        for group in sources {
            match groups.entry(group.path.clone()).or_insert_with(|| File::parse(reading, group)) {
                Ok(file) => chain.files.push(file.clone()),
                // The lines of a group's file that do not parse matter only if they may set something for the stack.
                Err(_) => chain.has_gap |= group.text().lines().any(|line| line.starts_with("parameters")),
            }
        }
        match File::parse(reading, source) {
            Ok(file) if template::is_template(&file.document) => {}
            Ok(file) => {
                chain.files.push(file);
                declare(reading, &chain, path, project, below)?;
            }
            Err(error) => reading.skip(path, error)?,
        }
    }
    Ok(())
}

struct File {
    source: Arc<Source>,
    masked: Masked,
    document: Arc<Document>,
}

impl File {
    fn parse(reading: &Reading<'_>, source: &Arc<Source>) -> Result<Arc<Self>, InputError> {
        let masked = Masked::new(source.text());
        let document = reading.artifact.parse(&Arc::new(Source::new(&source.path, &*masked.text)), &masked.text)?;
        Ok(Arc::new(Self { source: source.clone(), masked, document }))
    }
}

/// A value of one file.
#[derive(Clone, Copy)]
struct Setting<'a> {
    file: &'a File,
    node: Node<'a>,
}

impl<'a> Setting<'a> {
    fn at(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    fn line(self) -> FileLine {
        FileLine { source: self.file.source.clone(), line: self.node.line() }
    }

    fn is_conditional(self) -> bool {
        self.file.masked.is_conditional(self.node.line(), self.node.last_line())
    }

    /// Its text, if Jinja has no say in it.
    fn literal(self) -> Option<&'a str> {
        self.node.text().filter(|text| !has_expression(text) && !self.is_conditional())
    }
}

/// The files that describe one stack, from the outermost group's to its own.
struct Chain {
    files: Vec<Arc<File>>,
    /// A group's file that may pass parameters does not parse.
    has_gap: bool,
}

impl Chain {
    /// Each file's value for a key, the outermost first.
    fn all(&self, key: &str) -> Vec<Setting<'_>> {
        let settings =
            self.files.iter().filter_map(|file| Some(Setting { file, node: file.document.root().get(key)? }));
        settings.filter(|setting| setting.node.kind() != Kind::Null).collect()
    }

    fn get(&self, key: &str) -> Option<Setting<'_>> {
        self.all(key).pop()
    }

    fn literal(&self, key: &str) -> Option<&str> {
        self.get(key)?.literal()
    }

    /// The values that count for a key whose `KEY_inheritance` chooses between merging and replacing.
    fn inherited(&self, key: &str, merges_by_default: bool) -> Vec<Setting<'_>> {
        let mut all = self.all(key);
        let merges =
            self.literal(&format!("{key}_inheritance")).map_or(merges_by_default, |strategy| strategy == "merge");
        all.split_off(if merges { 0 } else { all.len().saturating_sub(1) })
    }
}

fn declare(reading: &mut Reading<'_>, chain: &Chain, path: &str, project: &str, below: &str) -> Result<(), InputError> {
    let Some((template, is_unseen)) = template_of(reading, chain, project) else { return Ok(()) };
    // `sceptre launch` skips an ignored stack and an obsolete one, but neither is deleted, so its imports still hold.
    let is_skipped =
        ["ignore", "obsolete"].iter().any(|key| chain.get(key).is_some_and(|flag| flag.literal() != Some("false")));
    let mut deployment = Deployment { template_is_unseen: is_unseen, ..Deployment::new(Tool::Sceptre, path) };
    let group = below.split_once('/').map_or("", |(group, _)| group);
    deployment.stage = Some(format!("{project}{group} {}", chain.literal("profile").unwrap_or_default()));
    (deployment.arguments, deployment.may_pass_more) = arguments(reading, chain)?;
    deployment.is_complete = !deployment.may_pass_more && !is_skipped;
    for setting in chain.inherited("parameters", false).into_iter().chain(chain.inherited("sceptre_user_data", false)) {
        add_reads(reading, setting, project, &mut deployment.reads)?;
    }
    if is_skipped {
        deployment.arguments.values_mut().for_each(|argument| argument.is_certain = false);
        deployment.reads.iter_mut().for_each(|read| read.is_certain = false);
    }

    let listed = chain
        .inherited("dependencies", true)
        .into_iter()
        .flat_map(|list| list.node.children().map(move |item| list.at(item)));
    let mut after: Vec<_> = listed.filter_map(|item| config_path(project, item.literal()?)).collect();
    reading.spend(1 + after.len())?;
    after.extend(deployment.reads.iter().filter_map(|read| match &read.target {
        ReadTarget::Deployment(id) => Some(id.clone()),
        ReadTarget::Name(_) => None,
    }));
    let name = match chain.get("stack_name") {
        Some(stated) => stated.literal().map(str::to_owned),
        None => {
            chain.literal("project_code").map(|code| format!("{code}-{}", without_extension(below).replace('/', "-")))
        }
    };
    let environment = Environment::new(None, chain.literal("region"));
    let declaration = Declaration { name, environment, after, ..Declaration::new(deployment, &template) };
    reading.unchecked.extend(unknown_parts(&declaration));
    reading.declarations.push(declaration);
    Ok(())
}

/// The template's path, and whether only Sceptre gets to see the template. Gives none for a file of another program.
fn template_of(reading: &Reading<'_>, chain: &Chain, project: &str) -> Option<(String, bool)> {
    let handler = chain.get("template").filter(|handler| handler.node.kind() == Kind::Map);
    let setting = match handler {
        Some(handler) => handler.at(handler.node.get("path").or(handler.node.get("url"))?),
        None => chain.get("template_path")?,
    };
    let written = setting.file.masked.restored(&text_of(setting.node));
    let is_file = handler.and_then(|handler| handler.node.text_at("type")).is_none_or(|kind| kind == "file");
    // In older versions, `template_path` started at the project's folder.
    let is_old = handler.is_none() && written.starts_with("templates/");
    let folder = format!("{project}{}", if is_old { "" } else { "templates" });
    let found = setting.literal().filter(|_| is_file).and_then(|path| reading.artifact.bundle.find(&folder, path));
    let endings = [".yaml", ".yml", ".json", ".template", ".j2", ".py", "}}"];
    let is_template = endings.iter().any(|ending| written.ends_with(ending)) || !is_file;
    found.map(|path| (path, false)).or(is_template.then_some((written, true)))
}

/// What is passed, and whether Jinja may add more.
fn arguments(reading: &Reading<'_>, chain: &Chain) -> Result<(BTreeMap<String, Argument>, bool), InputError> {
    let mut arguments = BTreeMap::new();
    let mut may_pass_more = chain.has_gap || chain.files.iter().any(|file| file.masked.includes);
    for map in chain.inherited("parameters", false) {
        may_pass_more |= map.node.kind() != Kind::Map
            || map.node.call().is_some()
            || map.file.masked.is_conditional(map.node.line(), map.node.line());
        for entry in map
            .node
            .children()
            .filter(|entry| map.node.kind() == Kind::Map && !entry.is_argument())
            .map(|entry| map.at(entry))
        {
            let name = entry.node.key();
            let is_left_out = entry.node.kind() == Kind::Null || entry.node.get("Fn::no_value").is_some();
            if has_expression(name) {
                may_pass_more = true;
            } else if is_left_out && !entry.is_conditional() {
                arguments.remove(name);
            } else {
                let text = entry.file.masked.restored(&text_of(entry.node));
                let text = if entry.is_conditional() { unresolved(&format!("perhaps {text}")) } else { text };
                // An expression that renders as nothing leaves the parameter out.
                let may_be_null =
                    entry.node.text().is_some_and(has_expression) && text.starts_with("{{") && text.ends_with("}}");
                let is_certain = !entry.is_conditional() && !may_be_null;
                let argument = Argument { is_certain, ..Argument::new(Some(text), Some(entry.line())) };
                reading.spend(argument.cost(name))?;
                arguments.insert(name.to_owned(), argument);
            }
        }
    }
    Ok((arguments, may_pass_more))
}

fn add_reads(
    reading: &Reading<'_>,
    within: Setting<'_>,
    project: &str,
    reads: &mut Vec<OutputRead>,
) -> Result<(), InputError> {
    let mut size = 0;
    within.node.walk(&mut |node| {
        size += 1;
        let Some((stack, rest)) = node.text().filter(|_| node.is_argument()).and_then(|text| text.split_once("::"))
        else {
            return;
        };
        let mut words = rest.split_whitespace();
        let Some(output) = words.next().filter(|output| !has_expression(output) && !has_expression(stack)) else {
            return;
        };
        let target = match node.key() {
            "Fn::stack_output" => config_path(project, stack).map(ReadTarget::Deployment),
            // A second word names another profile, region or role.
            "Fn::stack_output_external" if words.next().is_none() => Some(ReadTarget::Name(stack.to_owned())),
            _ => None,
        };
        let (is_certain, at) = (!within.at(node).is_conditional(), within.at(node).line());
        reads.extend(target.map(|target| OutputRead { target, output: output.to_owned(), is_certain, at }));
    });
    reading.spend(size)
}

/// The path of the stack config that a dependency names. Before version 2, it had no extension.
fn config_path(project: &str, stack: &str) -> Option<String> {
    join_path(&format!("{project}config"), &format!("{}.yaml", stack.trim().trim_end_matches(".yaml")))
}

fn unknown_parts(declaration: &Declaration) -> Option<Unchecked> {
    let Declaration { deployment, template, name, label, .. } = declaration;
    let (stack, file) = (name.as_ref().unwrap_or(label), quoted(&deployment.file));
    if deployment.template_is_unseen {
        let reason = format!(
            "Its template, {}, is rendered or fetched by Sceptre, or is not in the artifact.",
            quoted(template)
        );
        return Some(
            Unchecked::new(UncheckedCode::ToolTemplateAbsent, stack, reason).cured_by(Cure::upload_stack(stack)),
        );
    }
    let is_read = |argument: &Argument| {
        let is_on_line = |read: &OutputRead| argument.at.as_ref().is_some_and(|at| at.line == read.at.line);
        argument.is_certain && deployment.reads.iter().take(1_000).any(is_on_line)
    };
    let is_unknown =
        |argument: &Argument| argument.text.as_ref().is_some_and(|text| text.contains("{{")) && !is_read(argument);
    let names: Vec<_> = deployment
        .arguments
        .iter()
        .filter(|(_, argument)| is_unknown(argument))
        .map(|(name, _)| name.as_str())
        .collect();
    let reason = match deployment.may_pass_more {
        true => format!("Jinja decides which parameters {file} passes."),
        false if names.is_empty() => return None,
        false => format!("Jinja or a resolver decides what {file} passes for {}.", series(&names)),
    };
    Some(Unchecked::new(UncheckedCode::ToolValueUnknown, stack, reason).cured_by(Cure::stack_entry(template, &names)))
}
