//! The texts of one artifact that can matter, read within the limits.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::Arc;

use super::named::NamedFiles;
use super::path::{ASSEMBLY_MARK, COMMIT_FILE, MANIFEST, split_path};
use crate::analysis::error::InputError;
use crate::analysis::limits;
use crate::analysis::template::{self, Source};

#[derive(Debug, Clone, Default)]
pub struct Bundle {
    /// The artifact's name, or the path given on the command line.
    pub name: String,
    /// The workflow that uploaded it, where that is known. A name tells artifacts apart only within one workflow.
    pub workflow: Option<String>,
    /// Where its files lie on disk, as `TemplateFile::folder` has it.
    pub folder: Option<String>,
    pub files: BTreeMap<String, Arc<Source>>,
}

impl Bundle {
    /// `bytes_left` is how much more the side may read, and is lowered by what this reads.
    pub fn read(
        name: &str,
        folder: Option<String>,
        from: &mut impl NamedFiles,
        bytes_left: &mut u64,
    ) -> Result<Self, InputError> {
        let paths = from.paths();
        let manifests = paths.iter().map(|path| split_path(path)).filter(|(_, file)| *file == MANIFEST);
        let assemblies: BTreeSet<_> = manifests.map(|(folder, _)| folder).collect();
        let mut files = BTreeMap::new();
        for path in &paths {
            let (folder, file) = split_path(path);
            let in_assembly = assemblies.contains(folder);
            // CDK's construct tree is the largest file of an assembly, and no rule needs it.
            if in_assembly && file == "tree.json" {
                continue;
            }
            let describes_assembly = in_assembly
                && (file == MANIFEST || [".metadata.json", ".assets.json"].iter().any(|end| file.ends_with(end)));
            let limit = if describes_assembly { limits::MANIFEST_BYTES } else { limits::TEMPLATE_BYTES };
            let is_stack = in_assembly && !describes_assembly && file.contains(".template.");
            let read = match from.on_disk(path).filter(|_| is_stack) {
                Some(file) => file.metadata().map(|metadata| (Source::on_disk(path, file.to_owned()), metadata.len())),
                None => read(from, path, limit),
            };
            let (source, size) = read.map_err(|error| InputError::unreadable(path, &error).within(name))?;
            *bytes_left = bytes_left.checked_sub(size.min(limit)).ok_or_else(|| {
                let limit = limits::mebibytes(limits::SIDE_BYTES);
                InputError::new(
                    name,
                    format!("the JSON and YAML files add up to more than {limit}, which is the limit"),
                )
            })?;
            let is_needed = [COMMIT_FILE, ASSEMBLY_MARK].contains(&file)
                || describes_assembly
                || is_stack
                || template::may_be_template(source.text());
            if size > limit && (is_needed || file.contains(".template")) {
                return Err(InputError::too_large(path, limit).within(name));
            }
            if is_needed {
                files.insert(path.clone(), Arc::new(source));
            }
        }
        Ok(Self { name: name.to_owned(), workflow: None, folder, files })
    }

    /// The commit that the artifact says it was built from.
    #[cfg(feature = "service")]
    pub fn stated_commit(&self) -> Option<&str> {
        let file = self.files.values().find(|file| split_path(&file.path).1 == COMMIT_FILE)?;
        Some(file.text().trim())
            .filter(|sha| matches!(sha.len(), 40 | 64) && sha.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }
}

/// A file and its size. Of one past `limit`, only enough is read to show that it is.
fn read(from: &mut impl NamedFiles, path: &str, limit: u64) -> io::Result<(Source, u64)> {
    let mut bytes = Vec::new();
    from.open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((Source::decode(path, &bytes), bytes.len() as u64))
}
