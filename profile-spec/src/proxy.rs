//! Which proxy a request goes through, by curl's rules.

use std::net::IpAddr;

use crate::target::{Url, host_and_port};

/// The port of an `http://` proxy that names none.
const DEFAULT_PORT: u16 = 1080;

/// The URL of the proxy for `url`, or `None` to connect directly. `env` looks up a variable.
///
/// `http` URLs use `http_proxy`, `https` URLs use `https_proxy`, and both fall back on `all_proxy`.
/// Hosts in `no_proxy` are reached directly. Each name may also be in upper case, but for
/// `HTTP_PROXY`, which a request's header can set in a CGI program.
///
/// It is an error if the variable holds no HTTP or HTTPS proxy: the request must not go around it.
/// The error names the variable and leaves out its value, which may hold a password.
pub fn proxy_for(
    url: &str,
    env: impl Fn(&str) -> Option<String>,
) -> Result<Option<String>, String> {
    let first_set = |names: &[&'static str]| {
        let mut set = names.iter().filter_map(|&name| Some((name, env(name)?)));
        set.find(|(_, value)| !value.is_empty())
    };
    let url = Url::split(url);
    let host = host_and_port(url.address).map_or(url.address, |(host, _)| host);
    if first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_listed(host, &list)) {
        return Ok(None);
    }
    let names: &[&str] = if url.scheme.eq_ignore_ascii_case("https") {
        &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]
    } else {
        &["http_proxy", "all_proxy", "ALL_PROXY"]
    };
    let Some((name, proxy)) = first_set(names) else {
        return Ok(None);
    };
    complete(proxy.trim()).map(Some).ok_or_else(|| {
        format!(
            "{name} is not the URL of an HTTP or HTTPS proxy; correct it, or add {host} to NO_PROXY"
        )
    })
}

/// `proxy` with its scheme and port spelled out.
fn complete(proxy: &str) -> Option<String> {
    let proxy = Url::split(proxy);
    let (scheme, default_port) = match &*proxy.scheme.to_ascii_lowercase() {
        "" | "http" => ("http", DEFAULT_PORT),
        "https" => ("https", 443),
        _ => return None,
    };
    match host_and_port(proxy.address)? {
        ("", _) => None,
        _ if proxy.rest.contains('@') => None,
        (_, Some(_)) => Some(format!("{scheme}://{}", proxy.authority)),
        (_, None) => Some(format!("{scheme}://{}:{default_port}", proxy.authority)),
    }
}

/// Whether `host` is in a `no_proxy` list of domains, addresses and networks.
fn is_listed(host: &str, list: &str) -> bool {
    let mut entries = list.split([',', ' ', '\t']).filter(|it| !it.is_empty());
    list == "*"
        || match host.parse() {
            Ok(address) => entries.any(|entry| is_in_network(address, entry) == Some(true)),
            Err(_) => entries.any(|entry| is_in_domain(host, entry)),
        }
}

fn is_in_domain(host: &str, domain: &str) -> bool {
    let [host, domain] = [host, domain].map(|name| name.trim_matches('.').to_ascii_lowercase());
    host.strip_suffix(&domain)
        .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

/// `network` is an address, alone or as in `10.0.0.0/8`. `None` if it is not one of the same family.
fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let (base, prefix) = network.split_once('/').unzip();
    let (shared_bits, all_bits) = match (address, base.unwrap_or(network).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 128),
        _ => return None,
    };
    Some(shared_bits >= prefix.map_or(Ok(all_bits), str::parse).ok()?)
}
