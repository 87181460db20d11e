//! Finds the stack configs of an artifact, each with the files that it inherits from.

use std::sync::Arc;

use foldhash::HashMap;

use super::inheritance::{Chain, File};
use super::stack::{Place, declare};
use crate::analysis::assembly::readers::declaration::Reading;
use crate::analysis::error::InputError;
use crate::analysis::files::split_path;
use crate::analysis::files::tools::{SCEPTRE_GROUP_FILE, sceptre_paths};
use crate::analysis::template::{self, Source};

struct Group {
    names_template: bool,
    /// It is parsed, or listed as unreadable, when the first stack needs it.
    file: Option<Option<Arc<File>>>,
}

pub fn read(reading: &mut Reading<'_>) -> Result<(), InputError> {
    let artifact = reading.artifact.clone();
    let files = &artifact.bundle.files;
    let mut groups: HashMap<&str, Group> = HashMap::default();
    for (path, source) in files.iter().filter(|(path, _)| !split_path(path).1.starts_with("config.")) {
        // A group may be called `config` too, so the project is the outermost one that has its own file.
        let has_file =
            |(project, _): &(&str, &str)| files.contains_key(&format!("{project}config/{SCEPTRE_GROUP_FILE}"));
        let Some((project, below)) = sceptre_paths(path).find(has_file).or_else(|| sceptre_paths(path).last()) else {
            continue;
        };
        let folders = [0].into_iter().chain(below.match_indices('/').map(|(slash, _)| slash + 1));
        let sources: Vec<_> = folders
            .filter_map(|end| files.get(&format!("{project}config/{}{SCEPTRE_GROUP_FILE}", &below[..end])))
            .collect();
        for source in &sources {
            groups.entry(&source.path).or_insert_with(|| Group { names_template: names_template(source), file: None });
        }
        if !names_template(source) && !sources.iter().any(|source| groups[&*source.path].names_template) {
            continue;
        }
        let own = match File::parse(reading, source) {
            Ok(file) if template::is_template(&file.document) => continue,
            Ok(file) => file,
            // Other programs' files have such a key too, but further in.
            Err(_) if !source.text().lines().any(is_template_key) && sources.is_empty() => continue,
            Err(error) => {
                reading.skip(path, error)?;
                continue;
            }
        };
        let mut chain = Chain::default();
        for source in sources {
            let Some(group) = groups.get_mut(&*source.path) else { continue };
            if group.file.is_none() {
                reading.claimed_files.push(source.path.clone());
                group.file = Some(
                    File::parse(reading, source)
                        .map(Some)
                        .or_else(|error| reading.skip(&source.path, error).map(|()| None))?,
                );
            }
            chain.push(group.file.clone().flatten());
        }
        chain.push(Some(own));
        declare(reading, &chain, Place { path, project, below })?;
    }
    Ok(())
}

fn is_template_key(line: &str) -> bool {
    ["template:", "template_path:"].iter().any(|key| line.starts_with(key))
}

fn names_template(source: &Source) -> bool {
    source.text().lines().any(|line| is_template_key(line.trim_start()))
}
