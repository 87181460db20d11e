//! Asks GitHub again for the webhooks that never got a 2xx. GitHub itself retries none.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use crate::service::app::App;

/// Enterprise Server keeps deliveries this long, and github.com for three days.
const DELIVERIES_KEPT: TimeDelta = TimeDelta::days(7);
/// A delivery may enter the log some time after it was made.
const DELIVERY_LAG: TimeDelta = TimeDelta::minutes(5);
/// A pass looks this far back for a delivery that still fails. Each request for it, at least hourly, logs it anew.
const UNRESOLVED_WATCHED: TimeDelta = TimeDelta::hours(2);

pub async fn catch_up(app: &App) -> Result<()> {
    let now = Utc::now();
    let since = app.store.caught_up_until().await?.map_or(now - DELIVERIES_KEPT, |time| time - DELIVERY_LAG);
    let deliveries = app.github.deliveries_since(since).await?;
    let arrived: BTreeSet<_> =
        deliveries.iter().filter(|delivery| delivery.arrived()).map(|delivery| &delivery.guid).collect();
    // The map keeps the newest attempt of each webhook.
    let missed = deliveries.iter().rev().filter(|delivery| !arrived.contains(&delivery.guid));
    let missed: BTreeMap<_, _> = missed.map(|delivery| (&delivery.guid, delivery)).collect();
    let mut missed: Vec<_> = missed.into_values().collect();
    missed.sort_by_key(|delivery| (delivery.delivered_at, delivery.id));
    let reached = missed.first().map_or(now, |oldest| oldest.delivered_at.clamp(now - UNRESOLVED_WATCHED, now));
    for delivery in missed {
        if app.store.may_redeliver(&delivery.guid).await? {
            tracing::info!(delivery = delivery.guid, "asking again for a missed webhook");
            app.github.redeliver(delivery.id).await?;
            app.store.note_redelivery(&delivery.guid).await?;
        }
    }
    app.store.set_caught_up_until(reached).await
}
