//! The SAM CLI's `samconfig.toml` or `.yaml`. Each of its environments deploys the template beside it as one stack.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde_yaml::Value;

use super::declaration::{Declaration, Reading, filled_in};
use crate::analysis::assembly::deployment::{Argument, Deployment, FileLine, Tool, unresolved};
use crate::analysis::assembly::environment::Environment;
use crate::analysis::error::InputError;
use crate::analysis::files::split_path;
use crate::analysis::files::tools::{SAMCONFIG_NAMES, is_samconfig};
use crate::analysis::report::{Cure, Unchecked, UncheckedCode};
use crate::analysis::template::Source;
use crate::analysis::text::quoted;

/// The source comes before its build, since the source has the author's lines.
const TEMPLATES: [&str; 4] = ["template.yaml", "template.yml", "template.json", ".aws-sam/build/template.yaml"];
const BUILD_FOLDER: &str = ".aws-sam/";
const DEEPEST_INCLUDE: usize = 8;

pub fn read(reading: &mut Reading<'_>) -> Result<(), InputError> {
    let artifact = reading.artifact.clone();
    let mut files = Files::default();
    for path in artifact.bundle.files.keys().filter(|path| is_samconfig(path)) {
        let folder = split_path(path).0;
        if SAMCONFIG_NAMES.iter().find_map(|name| artifact.bundle.find(folder, name)).as_ref() != Some(path) {
            continue;
        }
        let Some(file) = files.open(reading, path)? else { continue };
        let declared_before = reading.declarations.len();
        for (name, commands) in file.value.as_mapping().into_iter().flatten() {
            if let Some(name) = name.as_str() {
                declare(reading, &mut files, &file, name, commands)?;
            }
        }
        // The build's templates are copies of those that are declared, and no stacks besides.
        if reading.declarations.len() > declared_before {
            let build = format!("{folder}{BUILD_FOLDER}");
            let copies = artifact
                .bundle
                .files
                .range(build.clone()..)
                .map(|(path, _)| path)
                .take_while(|path| path.starts_with(&build));
            reading.claimed_files.extend(copies.cloned());
        }
    }
    Ok(())
}

fn declare(
    reading: &mut Reading<'_>,
    files: &mut Files,
    file: &File,
    environment: &str,
    commands: &Value,
) -> Result<(), InputError> {
    let setting =
        |key: &str| ["deploy", "global"].iter().find_map(|command| commands.get(command)?.get("parameters")?.get(key));
    let text = |key: &str| setting(key).and_then(Value::as_str).filter(|text| !text.is_empty());
    let overrides = setting("parameter_overrides");
    // An environment with neither only has options for other commands.
    if text("stack_name").is_none() && overrides.is_none() {
        return Ok(());
    }
    reading.spend(1)?;
    let (path, folder) = (&file.source.path, split_path(&file.source.path).0);
    let mut deployment =
        Deployment { id: format!("{folder}samconfig:{environment}"), ..Deployment::new(Tool::Sam, path) };
    deployment.stage = Some(format!("{environment} {}", text("profile").unwrap_or_default()));
    deployment.credentials.clone_from(&deployment.stage);
    let mut passed = Overrides { reading, files, arguments: BTreeMap::new(), unread: None };
    if let Some(overrides) = overrides {
        passed.add(overrides, file, file.line_of(environment, 1), 0)?;
    }
    let Overrides { arguments, unread, .. } = passed;
    (deployment.arguments, deployment.may_pass_more) = (arguments, unread.is_some());
    deployment.is_complete = overrides.is_some() && unread.is_none();

    let stated = text("template_file").or(text("template"));
    // What `sam build` and `sam package` write is made of the source.
    let is_output = stated.is_none_or(|name| name.contains(BUILD_FOLDER) || name.contains("packaged"));
    let mut names = stated.into_iter().chain(TEMPLATES.into_iter().filter(|_| is_output));
    let template = names.find_map(|name| reading.artifact.bundle.find(folder, name));
    let template = template.unwrap_or_else(|| format!("{folder}{}", stated.unwrap_or(TEMPLATES[0])));
    let label = deployment.id.clone();
    // A pipeline may fill in a placeholder first.
    let literal =
        |key: &str| text(key).filter(|text| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'));
    if let Some(part) = unread {
        let reason =
            format!("{} in {} cannot be read, so any parameter may have another value.", quoted(part), quoted(path));
        let entry = Unchecked::new(UncheckedCode::ToolValueUnknown, literal("stack_name").unwrap_or(&label), reason);
        reading.unchecked.push(entry.cured_by(Cure::stack_entry(&template, &["PARAMETER"])));
    }
    reading.declarations.push(Declaration {
        name: literal("stack_name").map(str::to_owned),
        environment: Environment::new(None, literal("region")),
        label,
        ..Declaration::new(deployment, &template)
    });
    Ok(())
}

struct File {
    source: Arc<Source>,
    value: Value,
    /// The lines on which each word stands. Neither parser gives a value's line, least of all inside a string.
    lines: HashMap<String, Vec<usize>>,
}

impl File {
    /// The first line from `start` on that has the word, or else the first at all.
    fn line_of(&self, word: &str, start: usize) -> usize {
        let lines = self.lines.get(word).map_or(&[][..], Vec::as_slice);
        lines.get(lines.partition_point(|line| *line < start)).or(lines.first()).copied().unwrap_or(start)
    }
}

/// The files that have been parsed. One that does not parse is listed as unchecked once.
#[derive(Default)]
struct Files(HashMap<String, Option<Arc<File>>>);

impl Files {
    fn open(&mut self, reading: &mut Reading<'_>, path: &str) -> Result<Option<Arc<File>>, InputError> {
        if let Some(known) = self.0.get(path) {
            return Ok(known.clone());
        }
        let source = reading.artifact.bundle.files[path].clone();
        reading.spend(source.text().len() / 32)?;
        let file = match parse(reading, &source) {
            Ok(value) => {
                let mut lines = HashMap::<_, Vec<_>>::default();
                for (number, line) in
                    (1..).zip(source.text().lines()).filter(|(_, line)| !line.trim_start().starts_with('#'))
                {
                    let words = line.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
                    words.for_each(|word| lines.entry(word.to_owned()).or_default().push(number));
                }
                Some(Arc::new(File { source, value, lines }))
            }
            Err(error) => reading.skip(path, error).map(|()| None)?,
        };
        reading.claimed_files.push(path.to_owned());
        self.0.insert(path.to_owned(), file.clone());
        Ok(file)
    }
}

/// The SAM CLI reads YAML 1.2, in which `yes` is a word.
fn parse(reading: &Reading<'_>, source: &Source) -> Result<Value, InputError> {
    if source.path.ends_with(".toml") {
        return toml::from_str(source.text()).map_err(|error: toml::de::Error| {
            let line = source.line_of(error.span().map_or(0, |span| span.start));
            InputError::new(&source.path, format!("not valid TOML: {}", error.message())).at(line)
        });
    }
    // The templates' reader bounds depth and aliases, which serde_yaml does not.
    reading.artifact.document(&source.path)?;
    let merged = serde_yaml::from_str(source.text()).and_then(|mut value: Value| value.apply_merge().map(|()| value));
    merged.map_err(|error| InputError::new(&source.path, error))
}

/// Collects `parameter_overrides`, which is a string, a map, a file, or any nested list of those. Later entries win.
struct Overrides<'a, 'b> {
    reading: &'a mut Reading<'b>,
    files: &'a mut Files,
    arguments: BTreeMap<String, Argument>,
    /// A part that may pass anything.
    unread: Option<String>,
}

impl Overrides<'_, '_> {
    /// `start` is the line of `file` from which on the value stands.
    fn add(&mut self, value: &Value, file: &File, start: usize, depth: usize) -> Result<(), InputError> {
        self.reading.spend(1 + value.as_str().map_or(0, str::len) / 64)?;
        match value {
            Value::Sequence(items) => items.iter().try_for_each(|item| self.add(item, file, start, depth))?,
            Value::Mapping(entries) => {
                for (key, value) in entries {
                    match key.as_str() {
                        Some("$include") => self.add(value, file, start, depth)?,
                        _ => self.pass(python_text(key), unquoted(&python_text(value)).to_owned(), file, start)?,
                    }
                }
            }
            Value::String(text) => match text.strip_prefix("file://") {
                Some(relative) => self.include(relative, file, depth)?,
                None => match pairs(text) {
                    Some(pairs) => pairs.into_iter().try_for_each(|(key, value)| self.pass(key, value, file, start))?,
                    None => self.give_up("parameter_overrides"),
                },
            },
            Value::Null => {}
            _ => self.give_up("parameter_overrides"),
        }
        Ok(())
    }

    fn include(&mut self, relative: &str, from: &File, depth: usize) -> Result<(), InputError> {
        let path = self.reading.artifact.bundle.find(split_path(&from.source.path).0, relative);
        match path
            .filter(|_| depth < DEEPEST_INCLUDE)
            .map(|path| self.files.open(self.reading, &path))
            .transpose()?
            .flatten()
        {
            Some(file) => self.add(&file.value, &file, 1, depth + 1)?,
            None => self.give_up(&format!("file://{relative}")),
        }
        Ok(())
    }

    /// The part may also replace any value that came before it.
    fn give_up(&mut self, part: &str) {
        self.arguments.clear();
        self.unread = Some(part.to_owned());
    }

    fn pass(&mut self, name: String, text: String, file: &File, start: usize) -> Result<(), InputError> {
        let at = FileLine { source: file.source.clone(), line: file.line_of(&name, start) };
        let argument = Argument::new(Some(filled_in(text)), Some(at));
        self.reading.spend(argument.cost(&name))?;
        self.arguments.insert(name, argument);
        Ok(())
    }
}

/// A map's value as the SAM CLI passes it.
fn python_text(value: &Value) -> String {
    match value {
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Sequence(items) => {
            let items = items.iter().map(|item| python_text(item).trim().to_owned());
            items.filter(|item| !item.is_empty()).collect::<Vec<_>>().join(",")
        }
        Value::Null => String::new(),
        Value::Mapping(_) | Value::Tagged(_) => unresolved(&serde_yaml::to_string(value).unwrap_or_default()),
    }
}

fn unquoted(text: &str) -> &str {
    ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

/// Splits `A=1 B="x y"` or `ParameterKey=A,ParameterValue=1`. Gives none for text of any other form.
fn pairs(text: &str) -> Option<Vec<(String, String)>> {
    let (mut rest, mut pairs) = (text.trim(), Vec::new());
    while !rest.is_empty() {
        let (key, after) = match rest.strip_prefix("ParameterKey=") {
            Some(long) => long.split_once(",ParameterValue=")?,
            None => rest.split_once('=')?,
        };
        let quote = after.chars().next().filter(|c| ['"', '\''].contains(c));
        let (mut value, mut chars) = (String::new(), after[quote.map_or(0, char::len_utf8)..].chars());
        loop {
            match chars.next() {
                None if quote.is_some() => return None,
                None => break,
                Some(c) if quote.map_or(c.is_whitespace(), |quote| c == quote) => break,
                Some('\\') if chars.as_str().starts_with([' ', '"', '\'']) => value.extend(chars.next()),
                Some(c) => value.push(c),
            }
        }
        let key = key.trim_matches(['"', '\'']);
        if key.is_empty() || key.contains(char::is_whitespace) {
            return None;
        }
        pairs.push((key.to_owned(), value));
        rest = chars.as_str().trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    }
    Some(pairs)
}
