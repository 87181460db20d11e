//! How requests reach GitHub.

use std::time::Duration;

use anyhow::Context;
use octocrab::service::middleware::retry::RetryConfig;
use octocrab::{
    DefaultOctocrabBuilderConfig, NoAuth, NoSvc, NotLayerReady, Octocrab, OctocrabBuilder, ReqwestClientConfig,
};

use super::client::Error;

/// Unlike octocrab's own client, reqwest honours the proxy variables, and does not count a connection's idle time
/// against the next request.
pub(super) fn connect(
    builder: OctocrabBuilder<NoSvc, DefaultOctocrabBuilderConfig, NoAuth, NotLayerReady>,
    url: &str,
) -> anyhow::Result<Octocrab> {
    (builder.base_uri(url)?)
        // By default octocrab repeats a failed POST at once, which could post a comment twice.
        .add_retry_config(RetryConfig::None)
        .set_connect_timeout(Some(Duration::from_secs(10)))
        .set_read_timeout(Some(Duration::from_secs(30)))
        .build_with_reqwest(ReqwestClientConfig::Default)
        .map_err(Error::from)
        .context("cannot set up HTTPS; are the system's CA certificates installed?")
}
