//! Compares each snapshot of the default branch with the one before it, for the timeline of the exports. A snapshot that
//! comes late takes its own place, and the next one is compared again.

use std::collections::BTreeMap;

use anyhow::Result;

use super::scope::Scope;
use super::{branch, lending, sides};
use crate::analysis::timeline::{ExportEvent, export_events};
use crate::service::ids::{CommitSha, SnapshotId};
use crate::service::job::Task;
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::snapshots::Snapshot;
use crate::service::store::timeline::DatedEvent;

/// One job compares this many snapshots, and then lets the other jobs of its lane run.
const SNAPSHOTS_AT_ONCE: usize = 10;

pub async fn trace(scope: &Scope<'_>) -> Result<()> {
    scope.store.adopt_snapshots(scope.id()).await?;
    for _ in 0..SNAPSHOTS_AT_ONCE {
        let Some(id) = scope.store.next_to_trace(scope.id()).await? else { return Ok(()) };
        trace_one(scope, id).await?;
    }
    scope.store.enqueue(&scope.job(Task::Timeline)).await
}

async fn trace_one(scope: &Scope<'_>, id: SnapshotId) -> Result<()> {
    let store = scope.store;
    let Some(uploaded) = store.snapshot_by_id(id).await? else { return Ok(()) };
    // Nothing is known of what came before the first snapshot. Renaming the default branch copies its snapshots.
    let earlier = store.preceding(id).await?.filter(|earlier| earlier.sha != uploaded.sha);
    let Some((earlier_id, earlier)) = earlier.and_then(|earlier| Some((earlier.id?, earlier))) else {
        return store.mark_traced(id).await;
    };
    let later = lending::completed(scope, &uploaded, Some(&earlier)).await?;
    if store.save_completion(id, &later).await? {
        store.enqueue(&scope.job(Task::Reindex)).await?;
    }
    if store.has_gap(earlier_id, id).await? {
        return store.mark_traced(id).await;
    }
    let loans = |snapshot: &Snapshot| Vec::from_iter(snapshot.artifacts.iter().map(|one| one.lent_files.clone()));
    if loans(&earlier) == loans(&later) && store.content(&earlier).await? == store.content(&later).await? {
        return store.save_events(id, &[]).await;
    }
    match compare(scope, &earlier, &later).await? {
        Ok(events) => store.save_events(id, &dated(scope, events, &earlier, &later).await?).await,
        Err(Unreadable::Earlier) => store.leave_timeline(earlier_id).await,
        Err(Unreadable::Later) => store.leave_timeline(id).await,
    }
}

enum Unreadable {
    Earlier,
    Later,
}

async fn compare(
    scope: &Scope<'_>,
    earlier: &Snapshot,
    later: &Snapshot,
) -> Result<Result<Vec<ExportEvent>, Unreadable>> {
    let Ok(_admission) = sides::admit(scope, &[&earlier.artifacts, &later.artifacts], 2).await? else {
        return Ok(Err(Unreadable::Later));
    };
    let Ok(head) = sides::prepare_snapshot(scope, later).await? else { return Ok(Err(Unreadable::Later)) };
    let Ok(base) = sides::prepare_snapshot(scope, earlier).await? else { return Ok(Err(Unreadable::Earlier)) };
    let events = scope.app.compute(move || export_events(&base.side, &head.side)).await?;
    Ok(events.map_err(|_| Unreadable::Later))
}

/// An artifact may have been carried over many commits, and each of them may have changed it.
async fn dated(
    scope: &Scope<'_>,
    events: Vec<ExportEvent>,
    earlier: &Snapshot,
    later: &Snapshot,
) -> Result<Vec<DatedEvent>> {
    if events.is_empty() {
        return Ok(Vec::new());
    }
    let is_rebuilt = |old: &&StoredArtifact| {
        later.artifacts.iter().any(|new| new.is_namesake_of(old) && new.built_for != old.built_for)
    };
    let last_built: BTreeMap<_, &CommitSha> = (earlier.artifacts.iter().filter(is_rebuilt))
        .filter_map(|old| Some(((old.workflow.clone(), old.name.clone()), old.built_for.as_ref()?)))
        .collect();
    let parents = branch::parents(scope, &later.sha).await?;
    let date = |event: ExportEvent| {
        let after = last_built.get(&event.artifact).copied().unwrap_or(&earlier.sha).clone();
        DatedEvent { event, is_exact: parents.first() == Some(&after), after }
    };
    Ok(events.into_iter().map(date).collect())
}
