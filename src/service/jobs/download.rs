//! Downloads artifacts and stores their templates, within the limits on size and memory.

use std::fs::File;
use std::io::Seek;

use anyhow::Result;

use super::scope::Scope;
use super::sides::{self, Reading};
use super::uploads::Upload;
use crate::analysis::{InputError, files, limits};
use crate::service::github;
use crate::service::github::actions::{Artifact, Download};
use crate::service::run::Run;
use crate::service::store::artifacts::{self, Packed, StoredArtifact};

/// Reading and packing text takes up to about this many times its size.
const READING_PER_BYTE: u64 = 2;
const FIRST_ALLOWANCE: u64 = 4 << 20;

/// Stores what is not yet stored. An artifact that cannot be had comes back with a fault, and is the last.
pub async fn fetch(scope: &Scope<'_>, uploads: &[Upload<'_>]) -> Result<Vec<StoredArtifact>> {
    let (mut stored, mut bytes_left) = (Vec::new(), limits::SIDE_BYTES);
    for upload in uploads {
        let mut artifact = match scope.store.artifact(scope.id(), upload.artifact.id).await? {
            Some(known) => known,
            None => download(scope, upload, bytes_left).await?,
        };
        match bytes_left.checked_sub(artifact.bytes.unwrap_or_default() as u64) {
            Some(left) => bytes_left = left,
            None => artifact.fault = Some(InputError::over_total(&artifact.name, &artifact.name).to_string()),
        }
        let is_faulty = artifact.fault.is_some();
        stored.push(artifact);
        if is_faulty {
            break;
        }
    }
    if !stored.is_empty() && !scope.expects_templates {
        scope.store.expect_templates(scope.id()).await?;
    }
    Ok(stored)
}

async fn download(scope: &Scope<'_>, Upload { run, artifact }: &Upload<'_>, bytes_left: u64) -> Result<StoredArtifact> {
    let (name, limit) = (&artifact.name, scope.app.settings.artifact_bytes);
    let stored = StoredArtifact {
        id: artifact.id,
        name: name.clone(),
        workflow: run.workflow.clone(),
        fault: None,
        built_for: Some(run.head_sha.clone()),
        bytes: None,
        moved_out: Vec::new(),
        lent_files: Vec::new(),
    };
    let download = match artifact.expired {
        true => Download::Expired,
        false => match scope.api.download(artifact, limit).await {
            Err(error) if github::is_not_found(&error) && is_deleted(scope, run, artifact).await? => Download::Expired,
            download => download?,
        },
    };
    let refusal = match download {
        Download::File(file) => match store(scope, stored.clone(), file, bytes_left).await? {
            Ok(stored) => return Ok(stored),
            Err(refusal) => refusal,
        },
        Download::Expired => InputError::new(name, "the artifact has expired"),
        Download::TooLarge => InputError::too_large(name, limit),
    };
    // None of these faults is stored: each rests on a setting, on other artifacts or on the time.
    Ok(StoredArtifact { fault: Some(refusal.to_string()), ..stored })
}

/// A 404 for an artifact may pass, so its run's list must lack it too.
async fn is_deleted(scope: &Scope<'_>, run: &Run, artifact: &Artifact) -> Result<bool> {
    match scope.api.artifacts(run.id).await {
        Err(error) if error.is(404) && run.is_unlisted => Ok(true),
        listed => Ok(listed?.iter().all(|listed| listed.id != artifact.id || listed.expired)),
    }
}

/// Stores a download's templates, or why they cannot be read. How much text a zip holds shows only as it is read, so
/// this starts with the memory for little, and begins again with more.
async fn store(scope: &Scope<'_>, mut stored: StoredArtifact, file: File, bytes_left: u64) -> Reading<StoredArtifact> {
    let most = bytes_left.min((u64::from(scope.app.memory.largest) << 20) / READING_PER_BYTE);
    let mut allowance = FIRST_ALLOWANCE.min(most);
    loop {
        let _admission = scope.app.memory.admit(((allowance * READING_PER_BYTE) >> 20) as u32).await?;
        let (name, mut file) = (stored.name.clone(), file.try_clone()?);
        file.rewind()?;
        let read = move || {
            let mut left = allowance;
            let bundle = files::open_file(&name, None, file, &mut left)?;
            Ok::<_, InputError>((artifacts::pack(&bundle), allowance - left))
        };
        let packed = match scope.app.compute(read).await? {
            Err(fault) if fault.is_over_total() && allowance == bytes_left => return Ok(Err(fault)),
            Err(fault) if fault.is_over_total() && allowance == most => {
                return Ok(Err(sides::too_large_for_memory(scope, &stored.name)));
            }
            Err(fault) if fault.is_over_total() => {
                allowance = (8 * allowance).min(most);
                continue;
            }
            Err(fault) => {
                stored.fault = Some(fault.to_string());
                Packed::default()
            }
            Ok((packed, bytes)) => {
                stored.bytes = Some(bytes as i64);
                packed?
            }
        };
        return scope.store.save_artifact(scope.id(), &stored, &packed).await.map(|()| Ok(stored));
    }
}
