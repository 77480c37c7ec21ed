//! Fetches a profile over HTTP.

use std::env;
use std::io::{self, Read};
use std::time::Duration;

use ureq::http::{Response, header::LOCATION};
use ureq::tls::TlsConfig;
use ureq::{Body, Proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// What a server may take beyond the `seconds` that it records for.
const GRACE: Duration = Duration::from_secs(60);
const DEFAULT_SECONDS: u32 = 30;
const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_TEXT: u64 = 200;

pub fn open(url: &str) -> io::Result<Box<dyn Read>> {
    let mut url = url.to_owned();
    // Each URL has its own proxy, so redirects are followed here and not by `ureq`.
    for _ in 0..=MAX_REDIRECTS {
        let response = get(&url)?;
        let location = response
            .headers()
            .get(LOCATION)
            .and_then(|it| it.to_str().ok());
        match location.filter(|_| response.status().is_redirection()) {
            Some(location) => url = resolve(&url, location),
            None => return body(response),
        }
    }
    Err(io::Error::other("the server redirects too often"))
}

fn get(url: &str) -> io::Result<Response<Body>> {
    let proxy =
        profiled_spec::proxy_for(url, |name| env::var(name).ok()).map_err(io::Error::other)?;
    let proxy = proxy
        .as_deref()
        .map(Proxy::new)
        .transpose()
        .map_err(ureq::Error::into_io)?;
    let via = proxy
        .as_ref()
        .map(|it| format!("through the proxy {}:{}", it.host(), it.port()));
    #[allow(deprecated, reason = "it builds quickly, and for every processor")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.into());
    ureq::get(url)
        .config()
        .proxy(proxy)
        .max_redirects(0)
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(recording_time(url) + GRACE))
        .build()
        .call()
        .map_err(|error| match via {
            Some(via) => io::Error::other(format!("{via}: {}", error.into_io())),
            None => error.into_io(),
        })
}

/// Where a redirect from `url` to `location` leads. Credentials stay only with their own server.
fn resolve(url: &str, location: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let authority = url.find("//").unwrap_or(0);
    let path = url[authority + 2..]
        .find('/')
        .map_or(url.len(), |at| authority + 2 + at);
    let first_part = location.split(['/', '?', '#']).next().unwrap_or(location);
    match location.as_bytes() {
        _ if first_part.ends_with(':') => location.into(),
        [b'/', b'/', ..] => format!("{}{location}", &url[..authority]),
        [b'/', ..] => format!("{}{location}", &url[..path]),
        [b'?', ..] => format!("{url}{location}"),
        _ => format!(
            "{}/{location}",
            &url[..path + url[path..].rfind('/').unwrap_or(0)]
        ),
    }
}

fn body(response: Response<Body>) -> io::Result<Box<dyn Read>> {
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

#[test]
fn a_redirect_may_be_relative() {
    for (location, expected) in [
        ("https://b/x", "https://b/x"),
        ("//b/x", "http://b/x"),
        ("/x?to=http://b", "http://me:pw@a/x?to=http://b"),
        ("heap", "http://me:pw@a/debug/heap"),
        ("?gc=1", "http://me:pw@a/debug/allocs?gc=1"),
    ] {
        assert_eq!(
            resolve("http://me:pw@a/debug/allocs?x=/", location),
            expected
        );
    }
    assert_eq!(resolve("http://a", "heap"), "http://a/heap");
}
