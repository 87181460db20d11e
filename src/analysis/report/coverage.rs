//! How much of the head a review saw, and what would let it see the rest.

use crate::analysis::text::quoted;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The head's stacks, with those that are known of and not in sight.
    pub stacks: usize,
    /// How many of them have a seam that could not be judged.
    pub unchecked: usize,
    /// The names of those among them whose template the head changes.
    pub changed: Vec<String>,
    /// What would help most.
    pub cure: Option<Cure>,
}

impl Coverage {
    /// Whether the review saw too little to be called clean.
    pub fn is_partial(&self) -> bool {
        !self.changed.is_empty() || 4 * self.unchecked > self.stacks
    }
}

/// The config line or the upload that would bring something into sight. Words in capitals are for the reader to fill in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cure {
    /// A clause for a title, without users' text.
    pub brief: String,
    pub sentence: String,
}

impl Cure {
    fn new(brief: &str, sentence: String) -> Self {
        Self { brief: brief.to_owned(), sentence }
    }

    /// `what` has users' text between backticks.
    pub fn upload(what: String) -> Self {
        Self::new("upload what is missing", format!("Upload {what}."))
    }

    /// `url` is that of a nested stack whose file is not in the artifact.
    pub fn upload_nested(url: &str) -> Self {
        let (prefix, file) = url.split_at(folder_of(url).len());
        let sentence = match url.contains("://") || prefix.contains("${") {
            true => format!("Upload {}, and add {} to the config.", quoted(file), templates_line(url, "ITS-PATH")),
            false => format!("Upload {} with its parent.", quoted(url)),
        };
        Self::new("upload the nested templates", sentence)
    }

    /// `path` is that of a file that the URL may mean.
    pub fn map_url(url: &str, path: &str) -> Self {
        // A shorter prefix would redirect the URLs beside it too.
        let line = templates_line(url, path);
        let sentence = format!("If {} means {}, add {line} to the config.", quoted(url), quoted(path));
        Self::new("add a templates line to the config", sentence)
    }

    /// `path` is the one file in `folder`, the parent's, that the URL may mean. Other folders may hold parents with the same
    /// URL, which a `templates` line would redirect too.
    pub fn upload_apart(url: &str, path: &str, folder: &str) -> Self {
        let (url, path, folder) = (quoted(url), quoted(path), quoted(folder));
        Self::new(
            "upload each project by itself",
            format!("If {url} means {path}, upload {folder} as an artifact of its own."),
        )
    }

    /// `file` is a deploy tool's, and names `template`.
    pub fn upload_or_correct(template: &str, file: &str) -> Self {
        Self::upload(format!("{}, or correct its path in {}", quoted(template), quoted(file)))
    }

    /// An entry of `stacks` that names the stack of this template, or else gives these parameters their values.
    pub fn stack_entry(template: &str, parameters: &[&str]) -> Self {
        let values: Vec<_> = parameters.iter().take(4).map(|name| format!("{name}: VALUE")).collect();
        let field = match values.is_empty() {
            true => "name: NAME".to_owned(),
            false => format!("parameters: {{{}}}", values.join(", ")),
        };
        let line = quoted(format!("stacks: [{{template: {}, {field}}}]", yaml_text(template)));
        Self::new("add a stacks line to the config", format!("Add {line} to the config."))
    }

    /// For a stack whose template is not in sight, or is one that only its tool can produce.
    pub fn upload_stack(stack: &str) -> Self {
        let line = quoted(format!("stacks: [{{template: FILE, name: {}}}]", yaml_text(stack)));
        let sentence =
            format!("Upload the template of {} as JSON or YAML, and add {line} to the config.", quoted(stack));
        Self::new("upload the missing templates", sentence)
    }

    pub fn mend(file: &str) -> Self {
        Self::new("mend the deploy tool's file", format!("Mend {}, or list its stacks in the config.", quoted(file)))
    }

    pub fn processed(template: &str) -> Self {
        let sentence = format!("Upload the processed form of {} in its place.", quoted(template));
        Self::new("upload the processed templates", sentence)
    }
}

fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

fn templates_line(prefix: &str, folder: &str) -> String {
    quoted(format!("templates: {{{}: {}}}", yaml_text(prefix), yaml_text(folder)))
}

/// JSON's strings are YAML's too.
fn yaml_text(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
