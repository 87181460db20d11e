//! The index of who exports and imports what in each default branch.

use std::collections::BTreeSet;

use anyhow::Result;
use sqlx::{PgConnection, query, query_as, query_scalar};

use super::columns::{column, link_kind_name, storable};
use super::connection::Store;
use super::drops::add_drops;
use super::index_version::raise_index_version;
use super::snapshots::{Snapshot, set_baseline};
use super::usage::derive_usage;
use crate::analysis::Inventory;
use crate::analysis::outside::{Link, LinkIndex, LinkKind};
use crate::analysis::text::shortened;
use crate::service::ids::{InstallationId, RepositoryId};
use crate::service::model::{Repository, Time};

/// Raise this when the same templates give other links than before. Rows of a lower version are then rebuilt.
pub const LINKS_VERSION: i32 = 4;

/// CloudFormation allows a name 255 characters, and Postgres allows an index entry a third of a page.
const LONGEST_NAME: usize = 600;

pub type Links = BTreeSet<Link>;

pub(super) fn indexed_name(name: &str) -> String {
    storable(&shortened(name, LONGEST_NAME))
}

/// Returns a link as it will come back from the database, so that it compares equal to its row.
pub fn as_indexed(link: Link) -> Link {
    let clean = |text: Option<String>| text.as_deref().map(storable);
    Link {
        name: indexed_name(&link.name),
        stack: storable(&link.stack),
        account: clean(link.account),
        region: clean(link.region),
        value: clean(link.value),
        output: link.output.as_deref().map(indexed_name),
        ..link
    }
}

/// The links of a branch before and after a change.
pub struct LinkDiff<'a> {
    pub before: &'a Links,
    pub after: &'a Links,
}

impl LinkDiff<'_> {
    fn changed_names(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.before.symmetric_difference(self.after).map(|link| &link.name).collect();
        names.into_iter().cloned().collect()
    }

    fn dropped(&self, is_proven: bool) -> Vec<Link> {
        let after = LinkIndex::new(self.after);
        let dropped = self.before.difference(self.after).filter(|link| link.provides() && after.lacks(link));
        dropped.map(|link| Link { certain: link.certain && is_proven, ..link.clone() }).collect()
    }
}

/// A branch's new baseline.
pub struct NewBaseline<'a> {
    pub snapshot: &'a Snapshot,
    pub links: LinkDiff<'a>,
    /// The branch's own pull requests that watch one of these have edited the same nested stacks.
    pub nest_watches: Vec<String>,
    /// Only the default branch is indexed, so any other has `None` here.
    pub indexed: Option<&'a Inventory>,
    pub pushed_at: Time,
    /// An artifact was retired. Its stacks may be deployed all the same, so the links that go prove no error.
    pub retires: bool,
}

impl Store {
    pub async fn indexed_links(&self, repository: RepositoryId) -> Result<Links> {
        let links = query_as!(
            Link,
            "SELECT kind, name, account, region, stack, value, output, certain FROM links WHERE repository_id = $1",
            repository.0
        );
        Ok(links.fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// Returns the links with these names, which must be distinct, in the installation's other repositories.
    pub async fn links_elsewhere(
        &self,
        installation: InstallationId,
        repository: RepositoryId,
        names: &[&str],
    ) -> Result<Vec<(Repository, Link)>> {
        let rows = query!(
            "SELECT id, full_name, private, default_branch, kind, name, account, region, stack, value, certain
             FROM unnest($3::text[]) AS wanted JOIN links ON name = wanted JOIN repositories ON id = repository_id
             WHERE links.installation_id = $1 AND repository_id <> $2 AND hidden_at IS NULL
             ORDER BY full_name, stack, name, kind",
            installation.0,
            repository.0,
            names as _
        );
        let rows = rows.map(|row| {
            let (kind, name, account, region) = (row.kind.into(), row.name, row.account, row.region);
            (
                Repository {
                    id: row.id,
                    full_name: row.full_name,
                    private: row.private,
                    default_branch: row.default_branch,
                },
                Link {
                    kind,
                    name,
                    account,
                    region,
                    stack: row.stack,
                    value: row.value,
                    output: None,
                    certain: row.certain,
                },
            )
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Moves the baseline, updates the index, and asks for new reviews of the pull requests that this bears on.
    pub async fn advance_baseline(
        &self,
        installation: InstallationId,
        repository: RepositoryId,
        baseline: NewBaseline<'_>,
    ) -> Result<()> {
        let NewBaseline { snapshot, links, nest_watches, indexed, pushed_at, retires } = baseline;
        let names = links.changed_names();
        let mut transaction = self.pool.begin().await?;
        raise_index_version(&mut transaction, installation).await?;
        set_baseline(&mut transaction, repository, snapshot).await?;
        add_drops(&mut transaction, repository, &snapshot.branch, &links.dropped(!retires), pushed_at).await?;
        if let Some(inventory) = indexed {
            write_index(&mut transaction, installation, repository, snapshot, &names, inventory).await?;
        }
        self.review_again(&mut transaction, installation, repository, &snapshot.branch, &names, indexed.is_some())
            .await?;
        let nest_watches = column(&nest_watches, |name| indexed_name(name));
        self.review_again(&mut transaction, installation, repository, &snapshot.branch, &nest_watches, false).await?;
        Ok(transaction.commit().await?)
    }

    /// Returns the repositories whose rows an older version derived.
    pub async fn outdated_indexes(&self) -> Result<Vec<(InstallationId, RepositoryId)>> {
        let rows = query!(
            "SELECT installation_id, id FROM repositories WHERE links_version < $1 AND indexed_snapshot_id IS NOT NULL",
            LINKS_VERSION
        );
        Ok(rows.map(|row| (row.installation_id, row.id)).fetch_all(&self.pool).await?)
    }

    /// Returns the snapshot that the repository's rows describe, if an older version derived them.
    pub async fn snapshot_to_reindex(&self, repository: RepositoryId) -> Result<Option<Snapshot>> {
        let id = query_scalar!(
            "SELECT indexed_snapshot_id FROM repositories WHERE id = $1 AND links_version < $2",
            repository.0,
            LINKS_VERSION
        );
        match id.fetch_optional(&self.pool).await?.flatten() {
            Some(id) => self.completed_snapshot(id).await,
            None => Ok(None),
        }
    }

    /// Replaces the rows of the indexed snapshot.
    pub async fn reindex(
        &self,
        installation: InstallationId,
        repository: RepositoryId,
        snapshot: &Snapshot,
        inventory: &Inventory,
    ) -> Result<()> {
        let names =
            LinkDiff { before: &self.indexed_links(repository).await?, after: &inventory.links }.changed_names();
        let mut transaction = self.pool.begin().await?;
        raise_index_version(&mut transaction, installation).await?;
        write_index(&mut transaction, installation, repository, snapshot, &names, inventory).await?;
        self.review_again(&mut transaction, installation, repository, &snapshot.branch, &names, true).await?;
        Ok(transaction.commit().await?)
    }

    /// Asks for reviews of the open pull requests that watch any of these names: those that target the branch, and
    /// those of other repositories if the branch is indexed.
    async fn review_again(
        &self,
        transaction: &mut PgConnection,
        installation: InstallationId,
        repository: RepositoryId,
        branch: &str,
        names: &[String],
        is_indexed: bool,
    ) -> Result<()> {
        let pulls = query!(
            "SELECT DISTINCT pulls.repository_id, number FROM pull_links
             JOIN pulls ON (pulls.repository_id, number) = (pull_links.repository_id, pull_number)
             WHERE installation_id = $1 AND name IN (SELECT unnest($3::text[])) AND open
                 AND CASE WHEN pulls.repository_id = $2 THEN base_branch = $4 ELSE $5 END
             ORDER BY 1, 2",
            installation.0,
            repository.0,
            names,
            branch,
            is_indexed
        );
        let pulls = pulls.map(|row| (row.repository_id, row.number)).fetch_all(&mut *transaction).await?;
        self.enqueue_reviews(transaction, installation, &pulls).await
    }
}

/// Rewrites the rows of the changed names, which must be sorted, and notes what all the rows are now derived from.
async fn write_index(
    transaction: &mut PgConnection,
    installation: InstallationId,
    repository: RepositoryId,
    snapshot: &Snapshot,
    changed_names: &[String],
    inventory: &Inventory,
) -> Result<()> {
    let links: Vec<_> = inventory.links.iter().filter(|link| changed_names.binary_search(&link.name).is_ok()).collect();
    query!(
        "WITH gone AS (DELETE FROM links WHERE repository_id = $2 AND name IN (SELECT unnest($3::text[])))
         INSERT INTO links (installation_id, repository_id, kind, name, account, region, stack, value, output, certain)
         SELECT $1, $2, *
         FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::bool[])",
        installation.0,
        repository.0,
        changed_names,
        column(&links, |link| link_kind_name(link.kind)) as _,
        column(&links, |link| link.name.as_str()) as _,
        column(&links, |link| link.account.as_deref()) as _,
        column(&links, |link| link.region.as_deref()) as _,
        column(&links, |link| link.stack.as_str()) as _,
        column(&links, |link| link.value.as_deref()) as _,
        column(&links, |link| link.output.as_deref()) as _,
        &column(&links, |link| link.certain)
    )
    .execute(&mut *transaction)
    .await?;
    let count = |kind| inventory.links.iter().filter(|link| link.kind == kind).count() as i64;
    let was_current = query_scalar!(
        r#"WITH gone AS (DELETE FROM doubted_stacks WHERE repository_id = $1),
           doubted AS (INSERT INTO doubted_stacks SELECT $1, * FROM unnest($8::text[], $9::text[])),
           noted AS (
               UPDATE repositories SET indexed_snapshot_id = $2, links_version = $3, stack_count = $4,
                   partly_seen_stacks = $5, export_count = $6, import_count = $7
               WHERE id = $1
           )
           SELECT links_version = $3 AS "was_current!" FROM repositories WHERE id = $1"#,
        repository.0,
        snapshot.id.map(|id| id.0),
        LINKS_VERSION,
        inventory.stack_count as i64,
        inventory.partly_seen_stacks as i64,
        count(LinkKind::Export),
        count(LinkKind::Import),
        &column(inventory.doubted_stacks.keys(), |stack| storable(stack)),
        &column(inventory.doubted_stacks.values(), |path| storable(path))
    );
    // An older release writes rows without deriving anything from them.
    match was_current.fetch_one(&mut *transaction).await? {
        true if changed_names.is_empty() => Ok(()),
        true => derive_usage(transaction, installation, repository, Some(changed_names)).await,
        false => derive_usage(transaction, installation, repository, None).await,
    }
}
