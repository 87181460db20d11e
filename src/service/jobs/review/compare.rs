//! Compares one head with one base. It holds the two sides only while it does, and writes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::context::ReviewContext;
use super::obstacle::Obstacle;
use super::outside::{self, Target};
use crate::analysis::report::Report;
use crate::analysis::{self, Footprint, Inventory, Nests};
use crate::service::jobs::pair::Pair;
use crate::service::jobs::sides::Head;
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
        let pair = match Pair::prepare(scope, head, base).await? {
            Ok(pair) => pair,
            Err(unreadable) => return Ok(Err(unreadable.into())),
        };
        let base = base.zip(pair.base.as_ref().map(|base| &base.inventory));
        let released = base.map(|base| self.target.released(base)).unwrap_or_default();
        let outside = outside::look_up(self.review, &self.target, base, &pair.head.inventory.links).await?;
        let (compared, Inventory { nests, .. }) = pair.compare(scope, outside, None, self.waivers.clone()).await?;
        Ok(compared
            .map(|analysis::Comparison { report, footprint }| Comparison { report, footprint, released, nests })
            .map_err(Obstacle::UnreadableHead))
    }
}
