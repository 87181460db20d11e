//! The inputs of a review.

use std::collections::BTreeMap;
use std::path::Path;

use chrono::NaiveDate;

use super::bundle::Bundle;
use super::config::Config;
use super::outside::Outside;
use super::report::Language;
use super::{InputError, limits};

/// The templates of one commit.
#[derive(Debug, Clone, Default)]
pub struct Side {
    pub(crate) bundles: Vec<Bundle>,
    /// The head's also says which findings count.
    pub(crate) config: Config,
}

impl Side {
    /// Reads cloud assemblies, folders of templates, single templates, or zips of these, and a config file.
    pub fn open<P: AsRef<Path>>(paths: &[P], config: Option<&Path>) -> Result<Self, InputError> {
        let config = config.map(Config::open).transpose()?.unwrap_or_default();
        let mut budget = limits::SIDE_BYTES;
        let bundles = paths.iter().map(|path| Bundle::open(path.as_ref(), &mut budget));
        Ok(Self { bundles: bundles.collect::<Result<_, _>>()?, config })
    }
}

/// What a review knows beyond its two sides.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub language: Language,
    /// For the config's `until` dates.
    pub today: NaiveDate,
    pub outside: Outside,
    /// From a finding's fingerprint to a sentence that says who waived it, when and why.
    pub waivers: BTreeMap<String, String>,
    /// Where the CDK app was checked out, if it may have been on this machine.
    pub checkout: Option<String>,
}
