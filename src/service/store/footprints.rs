//! The names that each open pull request touches, and the pull requests that clash over them.

use std::collections::BTreeSet;

use anyhow::Result;
use sqlx::{PgConnection, query, query_as};

use super::columns::{column, link_kind_name};
use super::connection::Store;
use super::index_version::{IndexVersion, hold_index_version};
use super::links::{Links, as_indexed, indexed_name};
use crate::analysis::Footprint;
use crate::analysis::outside::{Link, LinkKind};
use crate::service::ids::{InstallationId, PullNumber, RepositoryId};
use crate::service::model::Repository;

/// Raise this when the same two sides give another footprint than before, as they do when `LINKS_VERSION` rises. Open
/// pull requests with a footprint of a lower version are then reviewed again.
pub const FOOTPRINT_VERSION: i32 = 5;

/// A pull request, with all that it takes to tell it from those of other repositories.
#[derive(Debug, Clone, Copy)]
pub struct PullKey {
    pub installation: InstallationId,
    pub repository: RepositoryId,
    pub number: PullNumber,
}

/// Another open pull request that drops what one starts to import, or starts to import what one drops.
pub struct Clash {
    pub repository: Repository,
    pub number: PullNumber,
    pub link: Link,
}

impl Store {
    /// Replaces a pull request's footprint, and asks for new reviews of those that it starts or ceases to clash with.
    ///
    /// `seen` is the version from before the review read the index. If a baseline has landed since, when some of these
    /// names were not yet watched, this asks for the pull request's own review too, and returns false.
    pub async fn save_footprint(
        &self,
        pull: PullKey,
        footprint: &Footprint,
        seen: Option<IndexVersion>,
    ) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let version = hold_index_version(&mut transaction, pull.installation).await?;
        let gone = query!(
            "DELETE FROM pull_links WHERE repository_id = $1 AND pull_number = $2
             RETURNING kind = 'other' AS is_watch, kind = 'export' AS is_export, name, account, region, stack, certain",
            pull.repository.0,
            pull.number.0
        );
        let (mut before, mut watched) = (Links::new(), BTreeSet::new());
        for row in gone.fetch_all(&mut *transaction).await? {
            let kind = if row.is_export == Some(true) { LinkKind::Export } else { LinkKind::Import };
            let (name, account, region, stack) = (row.name, row.account, row.region, row.stack);
            match row.is_watch {
                Some(true) => watched.insert(name),
                _ => before.insert(Link {
                    kind,
                    name,
                    account,
                    region,
                    stack,
                    value: None,
                    output: None,
                    certain: row.certain,
                }),
            };
        }
        let changes: &Links = &footprint.changes.iter().cloned().map(as_indexed).collect();
        let names = column(&footprint.watched_names, |name| indexed_name(name));
        let is_current = seen.is_none_or(|seen| seen == version) || names.iter().all(|name| watched.contains(name));
        query!(
            "WITH stamped AS (
                 UPDATE pulls SET footprint_version = $11 WHERE repository_id = $2 AND number = $3 AND footprint_version <> $11
             )
             INSERT INTO pull_links (installation_id, repository_id, pull_number, kind, name, account, region, stack, certain)
             SELECT $1::bigint, $2, $3, * FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::bool[])
             UNION ALL SELECT $1, $2, $3, 'other', unnest($10::text[]), NULL, NULL, '', false",
            pull.installation.0,
            pull.repository.0,
            pull.number.0,
            column(changes, |link| link_kind_name(link.kind)) as _,
            column(changes, |link| link.name.as_str()) as _,
            column(changes, |link| link.account.as_deref()) as _,
            column(changes, |link| link.region.as_deref()) as _,
            column(changes, |link| link.stack.as_str()) as _,
            &column(changes, |link| link.certain),
            &names,
            FOOTPRINT_VERSION
        )
        .execute(&mut *transaction)
        .await?;
        let differences: Vec<_> = changes.symmetric_difference(&before).collect();
        let others =
            if differences.is_empty() { Vec::new() } else { clashes(&mut transaction, pull, &differences).await? };
        let mut pulls: BTreeSet<_> = others.iter().map(|clash| (clash.repository.id, clash.number)).collect();
        // One of the others may have saved its footprint only after this review looked for clashes.
        if !is_current || !pulls.is_empty() && !changes.is_empty() {
            pulls.insert((pull.repository, pull.number));
        }
        self.enqueue_reviews(&mut transaction, pull.installation, &Vec::from_iter(pulls)).await?;
        transaction.commit().await?;
        Ok(is_current)
    }

    pub async fn clashes(&self, pull: PullKey, changes: &[&Link]) -> Result<Vec<Clash>> {
        clashes(&mut *self.pool.acquire().await?, pull, changes).await
    }

    /// Returns the open pull requests whose footprint an older version derived. Only a review with a base gives a
    /// footprint, so one whose check shows another kind of verdict is left until it moves.
    pub async fn outdated_footprints(&self) -> Result<Vec<PullKey>> {
        let pulls = query_as!(
            PullKey,
            "SELECT installation_id AS installation, pulls.repository_id AS repository, number
             FROM pulls JOIN repositories ON repositories.id = pulls.repository_id
             JOIN checks ON (checks.repository_id, checks.pull_number, sha) = (pulls.repository_id, number, pulls.head_sha)
             JOIN reviews ON reviews.id = review_id
             WHERE open AND footprint_version < $1 AND base_sha IS NOT NULL",
            FOOTPRINT_VERSION
        );
        Ok(pulls.fetch_all(&self.pool).await?)
    }
}

/// Within a repository, two pull requests can clash if they have the same target. Across repositories, both must
/// target their default branches.
async fn clashes(connection: &mut PgConnection, pull: PullKey, changes: &[&Link]) -> Result<Vec<Clash>> {
    let rows = query!(
        "SELECT DISTINCT there.id, there.full_name, there.private, there.default_branch, theirs.pull_number,
             theirs.kind, theirs.name, theirs.account, theirs.region, theirs.stack, theirs.certain
         FROM unnest($4::text[], $5::text[]) AS ours (kind, name)
         JOIN pull_links theirs ON theirs.installation_id = $1 AND theirs.name = ours.name
             AND theirs.kind = CASE ours.kind WHEN 'export' THEN 'import' ELSE 'export' END
         JOIN pulls other ON (other.repository_id, other.number) = (theirs.repository_id, theirs.pull_number)
         JOIN repositories there ON there.id = other.repository_id
         JOIN pulls this ON (this.repository_id, this.number) = ($2, $3)
         JOIN repositories here ON here.id = $2
         WHERE other.open AND there.hidden_at IS NULL
             AND CASE WHEN there.id = $2 THEN other.number <> $3 AND other.base_branch = this.base_branch
             ELSE other.base_branch = there.default_branch AND this.base_branch = here.default_branch END
         ORDER BY there.full_name, theirs.pull_number, theirs.name, theirs.stack",
        pull.installation.0,
        pull.repository.0,
        pull.number.0,
        column(changes, |link| link_kind_name(link.kind)) as _,
        column(changes, |link| link.name.as_str()) as _
    );
    let rows = rows.map(|row| {
        let (kind, name, account, region) = (row.kind.into(), row.name, row.account, row.region);
        let (full_name, default_branch) = (row.full_name, row.default_branch);
        Clash {
            repository: Repository { id: row.id, full_name, private: row.private, default_branch },
            number: row.pull_number,
            link: Link {
                kind,
                name,
                account,
                region,
                stack: row.stack,
                value: None,
                output: None,
                certain: row.certain,
            },
        }
    });
    Ok(rows.fetch_all(connection).await?)
}
