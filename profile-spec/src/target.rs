//! What can follow a kind's colon: a path, the address of `web` or the URL of `push`.

use std::net::Ipv6Addr;

use crate::{Kind, nearest};

const PLACEHOLDERS: &[&str] = &["exe", "pid", "host", "time", "seq"];
const WEB_HOST: &str = "localhost";
const WEB_PORT: u16 = 6060;
/// What stands for the credentials in a URL that is shown.
const HIDDEN: &str = "***";

/// The target as a plan holds it, or why `kind` can't have it.
pub(crate) fn check(kind: Kind, target: Option<&str>) -> Result<Option<String>, String> {
    match (kind, target.filter(|it| !it.is_empty())) {
        (Kind::Push, url) => check_url(url.unwrap_or_default())?,
        (_, None) => return Ok(None),
        (Kind::Web, address) => {
            web_address(address)
                .ok_or("expected PORT, HOST or HOST:PORT, with a port up to 65535")?;
        }
        (_, Some(path)) => {
            check_format(kind, path)?;
            return template(path).map(Some);
        }
    }
    Ok(target.map(String::from))
}

/// The extension of the last part of `path`, in lower case.
pub(crate) fn extension(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.rsplit_once('.')
        .unwrap_or_default()
        .1
        .to_ascii_lowercase()
}

fn check_format(kind: Kind, path: &str) -> Result<(), String> {
    let extension = extension(path);
    match &kind.info().file {
        Some(file) if file.refuses.contains(&extension.as_str()) => Err(format!(
            "`{kind}` has no .{extension} form; use {}",
            file.suggests
        )),
        _ => Ok(()),
    }
}

/// `path` with its placeholders in lower case, or the first that is unknown.
pub(crate) fn template(path: &str) -> Result<String, String> {
    if path.contains('\0') {
        return Err("a path can't hold a NUL character".into());
    }
    let mut checked = String::new();
    let mut rest = path;
    while let Some((before, after)) = rest.split_once('{') {
        let (word, after) = after.split_once('}').ok_or("a `{` is never closed")?;
        let word = word.to_ascii_lowercase();
        if !PLACEHOLDERS.contains(&word.as_str()) {
            return Err(match nearest(&word, PLACEHOLDERS) {
                Some(name) => format!("unknown placeholder; did you mean `{{{name}}}`?"),
                None => "unknown placeholder; use {exe}, {pid}, {host}, {time} or {seq}".into(),
            });
        }
        checked += &format!("{before}{{{word}}}");
        rest = after;
    }
    Ok(checked + rest)
}

/// The host and port that a target of `web` stands for; `None` if it is malformed.
///
/// A missing host is `localhost`, and a missing port 6060. An IPv6 host comes without brackets.
#[must_use]
pub fn web_address(target: Option<&str>) -> Option<(&str, u16)> {
    let (host, port) = match target.unwrap_or_default() {
        "" => ("", None),
        port if port.bytes().all(|it| it.is_ascii_digit()) => ("", Some(port.parse().ok()?)),
        host if host.parse::<Ipv6Addr>().is_ok() => (host, None),
        address => host_and_port(address)?,
    };
    let host = if host.is_empty() { WEB_HOST } else { host };
    Some((host, port.unwrap_or(WEB_PORT)))
}

pub(crate) fn host_and_port(address: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (address, None),
    };
    if let Some(bracketed) = host.strip_prefix('[') {
        let host = bracketed.strip_suffix(']')?;
        return host.parse::<Ipv6Addr>().is_ok().then_some((host, port));
    }
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    host.bytes().all(plain).then_some((host, port))
}

/// The parts of `scheme://credentials@address/rest`. Those that are missing are empty.
pub(crate) struct Url<'a> {
    pub scheme: &'a str,
    /// The credentials and the address.
    pub authority: &'a str,
    pub credentials: &'a str,
    pub address: &'a str,
    pub rest: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(url: &'a str) -> Self {
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (credentials, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        Url {
            scheme,
            authority,
            credentials,
            address,
            rest,
        }
    }
}

fn check_url(text: &str) -> Result<(), &'static str> {
    let url = Url::split(text);
    if !url.scheme.eq_ignore_ascii_case("http") && !url.scheme.eq_ignore_ascii_case("https") {
        return Err("expected the server's URL, as in `push:http://localhost:4040`");
    }
    if url.credentials == HIDDEN {
        return Err("the URL's credentials were hidden when it was printed; use `auth_file`");
    }
    let stray = url.rest.contains('@') || text.contains(|c: char| c <= ' ');
    match host_and_port(url.address) {
        Some((host, _)) if !host.is_empty() && !stray => Ok(()),
        _ => Err("the URL is malformed; percent-encode special characters, or use `auth_file`"),
    }
}

/// `text` with `***` for the user and password, if it is a URL that has them.
#[must_use]
pub fn without_credentials(text: &str) -> String {
    match (text.find("//"), text.rfind('@')) {
        (Some(slashes), Some(at)) if slashes < at => {
            format!("{}//{HIDDEN}{}", &text[..slashes], &text[at..])
        }
        _ => text.into(),
    }
}
