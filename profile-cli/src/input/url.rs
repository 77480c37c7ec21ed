//! Fetches a profile over HTTP.

use std::io::{self, Read};
use std::time::Duration;

use ureq::tls::TlsConfig;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// What a server may take beyond the `seconds` that it records for.
const GRACE: Duration = Duration::from_secs(60);
const DEFAULT_SECONDS: u32 = 30;
const MAX_ERROR_TEXT: u64 = 200;

pub fn open(url: &str) -> io::Result<Box<dyn Read>> {
    #[allow(deprecated, reason = "it builds quickly, and for every processor")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.into());
    let response = ureq::get(url)
        .config()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(recording_time(url) + GRACE))
        .build()
        .call()
        .map_err(|error| error.into_io())?;
    let status = response.status();
    let body = response.into_body().into_reader();
    if status.is_success() {
        return Ok(Box::new(body));
    }
    let mut text = Vec::new();
    body.take(MAX_ERROR_TEXT).read_to_end(&mut text)?;
    let text = String::from_utf8_lossy(&text);
    Err(io::Error::other(format!(
        "the server answered {status}: {}",
        text.lines().next().unwrap_or("")
    )))
}

/// The whole seconds that `url` asks the server to record for.
fn recording_time(url: &str) -> Duration {
    let seconds = url
        .split(['?', '&', '.'])
        .find_map(|part| part.strip_prefix("seconds=")?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(DEFAULT_SECONDS).into())
}

#[test]
fn seconds_may_have_a_fraction() {
    for (query, seconds) in [("", 30), ("?seconds=5", 5), ("?gc=1&seconds=120.5", 120)] {
        let url = format!("http://localhost/debug/pprof/profile{query}");
        assert_eq!(recording_time(&url).as_secs(), seconds);
    }
}
