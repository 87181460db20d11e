//! The index of who exports and imports what, in default branches and in open pull requests.

use std::collections::BTreeSet;

use anyhow::Result;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection, Row};

use super::snapshots::{Snapshot, set_baseline};
use super::{Store, column, storable};
use crate::analysis::outside::{Link, LinkKind};
use crate::analysis::text::shortened;
use crate::service::model::{Repository, Time};

/// In characters. CloudFormation allows 255, and an index entry must fit in a third of a page.
const LONGEST_NAME: usize = 600;
const KINDS: [(LinkKind, &str); 4] = [
    (LinkKind::Export, "export"),
    (LinkKind::Import, "import"),
    (LinkKind::Output, "output"),
    (LinkKind::Read, "read"),
];

fn kind_name(kind: LinkKind) -> &'static str {
    KINDS.iter().find(|(known, _)| *known == kind).map_or("other", |(_, name)| name)
}

fn indexed_name(name: &str) -> String {
    storable(&shortened(name, LONGEST_NAME))
}

/// A link as it will come back from the database.
pub fn as_indexed(link: Link) -> Link {
    let clean = |text: Option<String>| text.as_deref().map(storable);
    Link {
        name: indexed_name(&link.name),
        stack: storable(&link.stack),
        account: clean(link.account),
        region: clean(link.region),
        value: clean(link.value),
        ..link
    }
}

impl FromRow<'_, PgRow> for Link {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let kind: &str = row.try_get("kind")?;
        let known = KINDS.iter().find(|(_, name)| *name == kind);
        Ok(Self {
            kind: known.ok_or_else(|| sqlx::Error::Decode(format!("unknown kind of link: {kind}").into()))?.0,
            name: row.try_get("name")?,
            account: row.try_get("account")?,
            region: row.try_get("region")?,
            stack: row.try_get("stack")?,
            value: row.try_get("value")?,
            certain: row.try_get("certain")?,
        })
    }
}

/// A link in another repository, or in another pull request.
#[derive(FromRow)]
pub struct Sighting {
    #[sqlx(flatten)]
    pub repository: Repository,
    pub pull_number: Option<i64>,
    #[sqlx(flatten)]
    pub link: Link,
}

/// An entry in an export's timeline.
#[derive(Debug, PartialEq, Eq)]
pub struct ExportEvent<'a> {
    pub change: &'static str,
    pub link: &'a Link,
    pub former_name: Option<&'a str>,
}

/// A branch gets a new baseline.
pub struct Advance<'a> {
    pub snapshot: &'a Snapshot,
    /// The names whose links differ from the last baseline's.
    pub changed: BTreeSet<&'a str>,
    /// For the default branch: all its links, and what became of its exports.
    pub index: Option<(&'a BTreeSet<Link>, Vec<ExportEvent<'a>>)>,
    pub pushed_at: Time,
}

/// What an open pull request does to names.
#[derive(Debug, Default)]
pub struct Footprint {
    /// Imports that it starts and exports that it drops.
    pub changes: BTreeSet<Link>,
    /// Every name whose users elsewhere bear on its verdict.
    pub names: BTreeSet<String>,
}

impl Store {
    pub async fn indexed_links(&self, repository: i64) -> Result<BTreeSet<Link>> {
        let links = sqlx::query_as("SELECT * FROM links WHERE repository_id = $1").bind(repository);
        Ok(links.fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// Other repositories' links with these names.
    pub async fn links_elsewhere(&self, installation: i64, repository: i64, names: &[&str]) -> Result<Vec<Sighting>> {
        let sql = "SELECT links.*, id, full_name, private, default_branch, NULL::bigint AS pull_number
                   FROM links JOIN repositories ON id = repository_id
                   WHERE links.installation_id = $1 AND name = ANY($3) AND repository_id <> $2
                   ORDER BY full_name, stack, name, kind";
        Ok(sqlx::query_as(sql).bind(installation).bind(repository).bind(names).fetch_all(&self.pool).await?)
    }

    /// Moves the baseline, updates the index, and asks for new reviews of the pull requests that this bears on.
    pub async fn advance(&self, installation: i64, repository: i64, advance: Advance<'_>) -> Result<()> {
        let Advance { snapshot, changed, index, pushed_at } = advance;
        let changed: Vec<&str> = changed.into_iter().collect();
        let mut transaction = self.pool.begin().await?;
        set_baseline(&mut transaction, repository, snapshot).await?;
        if let Some((links, events)) = &index {
            let fresh: Vec<_> =
                links.iter().filter(|link| changed.binary_search(&link.name.as_str()).is_ok()).collect();
            reindex(&mut transaction, installation, repository, &changed, &fresh).await?;
            add_events(&mut transaction, installation, repository, events, &snapshot.sha, pushed_at).await?;
            let sql = "UPDATE repositories SET indexed_snapshot_id = $2 WHERE id = $1";
            sqlx::query(sql).bind(repository).bind(snapshot.id).execute(&mut *transaction).await?;
        }
        let sql = "SELECT DISTINCT pulls.repository_id, number FROM pull_links
                   JOIN pulls ON (pulls.repository_id, number) = (pull_links.repository_id, pull_number)
                   WHERE installation_id = $1 AND name = ANY($3) AND open
                     AND CASE WHEN pulls.repository_id = $2 THEN base_branch = $4 ELSE $5 END
                   ORDER BY 1, 2";
        let query = sqlx::query_as(sql).bind(installation).bind(repository).bind(&changed).bind(&snapshot.branch);
        let pulls = query.bind(index.is_some()).fetch_all(&mut *transaction).await?;
        self.enqueue_reviews(&mut transaction, installation, &pulls).await?;
        Ok(transaction.commit().await?)
    }

    /// Adds to a pull request's names before the index is read, so that a baseline that lands during the review asks
    /// for another.
    pub async fn watch(&self, installation: i64, repository: i64, number: i64, names: &BTreeSet<String>) -> Result<()> {
        let sql = "INSERT INTO pull_links (installation_id, repository_id, pull_number, kind, name, stack, certain)
                   SELECT $1, $2, $3, 'other', name, '', false FROM (
                       SELECT unnest($4::text[]) AS name
                       EXCEPT SELECT name FROM pull_links WHERE repository_id = $2 AND pull_number = $3
                   ) new";
        let query = sqlx::query(sql).bind(installation).bind(repository).bind(number);
        query.bind(column(names, String::as_str)).execute(&self.pool).await?;
        Ok(())
    }

    /// Replaces a pull request's footprint, and asks for new reviews of those that it starts or ceases to clash with.
    pub async fn save_footprint(
        &self,
        installation: i64,
        repository: i64,
        number: i64,
        footprint: &Footprint,
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let sql = "WITH gone AS (DELETE FROM pull_links WHERE repository_id = $1 AND pull_number = $2 RETURNING *)
                   SELECT *, NULL AS value FROM gone WHERE kind <> 'other'";
        let before: Vec<Link> = sqlx::query_as(sql).bind(repository).bind(number).fetch_all(&mut *transaction).await?;
        let changes = &footprint.changes;
        let sql = "INSERT INTO pull_links (installation_id, repository_id, pull_number, kind, name, account, region, stack, certain)
                   SELECT $1, $2, $3, * FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::bool[])
                   UNION ALL SELECT $1, $2, $3, 'other', unnest($10::text[]), NULL, NULL, '', false";
        sqlx::query(sql)
            .bind(installation)
            .bind(repository)
            .bind(number)
            .bind(column(changes, |it| kind_name(it.kind)))
            .bind(column(changes, |it| it.name.as_str()))
            .bind(column(changes, |it| it.account.as_deref()))
            .bind(column(changes, |it| it.region.as_deref()))
            .bind(column(changes, |it| it.stack.as_str()))
            .bind(column(changes, |it| it.certain))
            .bind(column(&footprint.names, |name| indexed_name(name)))
            .execute(&mut *transaction)
            .await?;
        let before = before.into_iter().collect();
        let moved: Vec<_> = changes.symmetric_difference(&before).collect();
        if !moved.is_empty() {
            let others = counterparts(&mut transaction, installation, repository, number, &moved).await?;
            let mut pulls: BTreeSet<_> =
                others.iter().filter_map(|it| Some((it.repository.id, it.pull_number?))).collect();
            // One of them may have saved its footprint only after this review looked for clashes.
            pulls.extend((!pulls.is_empty() && !changes.is_empty()).then_some((repository, number)));
            self.enqueue_reviews(&mut transaction, installation, &Vec::from_iter(pulls)).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Other open pull requests that drop what this one starts to import, or start to import what it drops.
    pub async fn clashes(
        &self,
        installation: i64,
        repository: i64,
        number: i64,
        changes: &[&Link],
    ) -> Result<Vec<Sighting>> {
        counterparts(&mut *self.pool.acquire().await?, installation, repository, number, changes).await
    }
}

/// Within a repository, two pull requests meet if they have one target. Across repositories, default branches do.
async fn counterparts(
    within: &mut PgConnection,
    installation: i64,
    repository: i64,
    number: i64,
    changes: &[&Link],
) -> Result<Vec<Sighting>> {
    let sql = "SELECT DISTINCT theirs.*, NULL AS value, there.id, there.full_name, there.private, there.default_branch
               FROM unnest($4::text[], $5::text[]) AS ours (kind, name)
               JOIN pull_links theirs ON theirs.installation_id = $1 AND theirs.name = ours.name
                   AND theirs.kind = CASE ours.kind WHEN 'export' THEN 'import' ELSE 'export' END
               JOIN pulls other ON (other.repository_id, other.number) = (theirs.repository_id, theirs.pull_number)
               JOIN repositories there ON there.id = other.repository_id
               JOIN pulls this ON (this.repository_id, this.number) = ($2, $3)
               JOIN repositories here ON here.id = $2
               WHERE other.open AND CASE WHEN there.id = $2 THEN other.number <> $3 AND other.base_branch = this.base_branch
                   ELSE other.base_branch = there.default_branch AND this.base_branch = here.default_branch END
               ORDER BY there.full_name, theirs.pull_number, theirs.name, theirs.stack";
    let query = sqlx::query_as(sql).bind(installation).bind(repository).bind(number);
    let query = query.bind(column(changes, |it| kind_name(it.kind))).bind(column(changes, |it| it.name.as_str()));
    Ok(query.fetch_all(within).await?)
}

async fn reindex(
    within: &mut PgConnection,
    installation: i64,
    repository: i64,
    names: &[&str],
    links: &[&Link],
) -> Result<()> {
    let sql = "WITH gone AS (DELETE FROM links WHERE repository_id = $2 AND name = ANY($3))
               INSERT INTO links (installation_id, repository_id, kind, name, account, region, stack, value, certain)
               SELECT $1, $2, * FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::bool[])";
    sqlx::query(sql)
        .bind(installation)
        .bind(repository)
        .bind(names)
        .bind(column(links, |it| kind_name(it.kind)))
        .bind(column(links, |it| it.name.as_str()))
        .bind(column(links, |it| it.account.as_deref()))
        .bind(column(links, |it| it.region.as_deref()))
        .bind(column(links, |it| it.stack.as_str()))
        .bind(column(links, |it| it.value.as_deref()))
        .bind(column(links, |it| it.certain))
        .execute(within)
        .await?;
    Ok(())
}

async fn add_events(
    within: &mut PgConnection,
    installation: i64,
    repository: i64,
    events: &[ExportEvent<'_>],
    sha: &str,
    time: Time,
) -> Result<()> {
    let sql = "INSERT INTO export_events
                   (installation_id, repository_id, sha, happened_at, change, name, former_name, account, region, stack, value)
               SELECT $1, $2, $3, $4, *
               FROM unnest($5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[])";
    sqlx::query(sql)
        .bind(installation)
        .bind(repository)
        .bind(sha)
        .bind(time)
        .bind(column(events, |it| it.change))
        .bind(column(events, |it| it.link.name.as_str()))
        .bind(column(events, |it| it.former_name))
        .bind(column(events, |it| it.link.account.as_deref()))
        .bind(column(events, |it| it.link.region.as_deref()))
        .bind(column(events, |it| it.link.stack.as_str()))
        .bind(column(events, |it| it.link.value.as_deref()))
        .execute(within)
        .await?;
    Ok(())
}
