//! The address at which GitHub and browsers reach the service, and what can be found wrong with one.

use std::time::Duration;

use url::{Host, Url};

const PATIENCE: Duration = Duration::from_secs(5);

/// Returns the address without a closing slash, or what is wrong with it.
pub fn parse(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must start with `https://` or `http://`")?;
    let origin = url.origin().ascii_serialization();
    match url.as_str().trim_end_matches('/') == origin {
        true => Ok(origin),
        false => Err("must have nothing but a host and a port, and so no path: the service needs a host of its own"),
    }
}

/// Whether the address is this machine's own while GitHub is on another.
pub fn is_out_of_reach(address: &str, github_url: &str) -> bool {
    is_local(address) && !is_local(github_url)
}

/// Whether only this machine can reach it.
fn is_local(address: &str) -> bool {
    match Url::parse(address).ok().as_ref().and_then(Url::host) {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Asks the address for `/readyz`, and says what is amiss unless the answer starts as expected. A network may keep a
/// service from reaching its own address, so that proves nothing.
pub async fn doubt_about(address: &str, expected: &str) -> Option<String> {
    let ask = async {
        // GitHub follows no redirect with a webhook.
        let client =
            reqwest::Client::builder().timeout(PATIENCE).redirect(reqwest::redirect::Policy::none()).build()?;
        let mut answer = client.get(format!("{address}/readyz")).send().await?;
        reqwest::Result::Ok((answer.status(), answer.chunk().await?.unwrap_or_default()))
    };
    match ask.await {
        Ok((_, start)) if start.starts_with(expected.as_bytes()) => None,
        Ok((status, _)) => {
            Some(format!("Something other than this service answers at `{address}`, with status {status}."))
        }
        Err(_) => Some(format!(
            "This service cannot reach itself at `{address}`. Check its spelling, its DNS and its certificate."
        )),
    }
}
