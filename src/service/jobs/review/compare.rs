//! Compares one head with one base. It holds the two sides only while it does, and writes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;

use super::context::ReviewContext;
use super::outside::{self, Target};
use super::remarks::Obstacle;
use super::resolve::Head;
use crate::analysis::report::{Finding, Report};
use crate::analysis::{self, Base, Context, Footprint, Nests};
use crate::service::jobs::sides;
use crate::service::store::snapshots::Snapshot;
use crate::service::store::waivers::StoredWaiver;

pub struct Comparison {
    pub report: Report,
    pub footprint: Footprint,
    /// On the target branch, some stack has let go of each of these names since the base.
    pub released: BTreeSet<String>,
    /// These are the head's.
    pub nests: Nests,
}

/// What all the comparisons of one review share.
pub struct Comparer<'a> {
    pub review: &'a ReviewContext<'a>,
    pub target: Target,
    pub waivers: Arc<[StoredWaiver]>,
}

impl Comparer<'_> {
    /// Without a base, every stack counts as new.
    pub async fn compare(&self, head: &Head, base: Option<&Snapshot>) -> Result<Result<Comparison, Obstacle>> {
        let scope = self.review.scope;
        let head = sides::prepare(scope, &head.artifacts, head.config.clone()).await?;
        let head = match head.and_then(|head| head.side.require_templates().map(|()| head)) {
            Ok(head) => head,
            Err(error) => return Ok(Err(Obstacle::UnreadableHead(error))),
        };
        let mut prepared = None;
        if let Some(snapshot) = base {
            let side = sides::prepare_snapshot(scope, snapshot).await?;
            match side.and_then(|base| base.side.require_templates().map(|()| base)) {
                Ok(base) => prepared = Some(base),
                Err(error) => return Ok(Err(Obstacle::UnreadableBase(error))),
            }
        }
        let base = base.zip(prepared.as_ref().map(|base| &base.inventory));
        let released = base.map(|base| self.target.released(base)).unwrap_or_default();
        let outside = outside::look_up(self.review, &self.target, base, &head.inventory.links).await?;

        let nests = head.inventory.nests;
        let (head, base, waivers) = (head.side, prepared.map(|base| base.side), self.waivers.clone());
        let compare = move || {
            let waiver_for = |found: &Finding| waivers.iter().find(|one| one.covers(found)).map(StoredWaiver::shown);
            let today = Utc::now().date_naive();
            let context = Context { today, waiver_for: &waiver_for, checkout: None, wants_footprint: true };
            analysis::compare(&head, [Base { name: (), side: base.as_ref(), outside }], &context).remove(0)
        };
        let compared = scope.app.compute(compare).await?;
        let footprint = compared.footprint;
        Ok(compared
            .report
            .map(|report| Comparison { report, footprint, released, nests })
            .map_err(Obstacle::UnreadableHead))
    }
}
