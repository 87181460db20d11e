//! A counter for each installation, by which a review can tell that the index changed while it ran.

use anyhow::Result;
use sqlx::{PgConnection, query, query_scalar};

use super::connection::Store;
use crate::service::ids::InstallationId;

/// It rises with each change to what an installation's reviews look up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct IndexVersion(i64);

impl Store {
    pub async fn index_version(&self, installation: InstallationId) -> Result<IndexVersion> {
        let version = query_scalar!("SELECT index_version FROM installations WHERE id = $1", installation.0);
        Ok(IndexVersion(version.fetch_one(&self.pool).await?))
    }
}

/// Reads the version, and holds off each change to the index until the transaction ends.
pub(super) async fn hold_index_version(
    transaction: &mut PgConnection,
    installation: InstallationId,
) -> Result<IndexVersion> {
    let version = query_scalar!("SELECT index_version FROM installations WHERE id = $1 FOR SHARE", installation.0);
    Ok(IndexVersion(version.fetch_one(transaction).await?))
}

/// A transaction that changes what reviews look up calls this before anything else, so that it takes its locks in the
/// same order as one that holds the version.
pub(super) async fn raise_index_version(transaction: &mut PgConnection, installation: InstallationId) -> Result<()> {
    query!("UPDATE installations SET index_version = index_version + 1 WHERE id = $1", installation.0)
        .execute(transaction)
        .await?;
    Ok(())
}
