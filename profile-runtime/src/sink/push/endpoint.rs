//! Posts one request to the server. Credentials stay in this file, and reach no message.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use profiled_spec::{Plan, proxy_for};
use ureq::http::Uri;
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::{Agent, Proxy, Timeout};

use super::outbox::Failure;
use super::transport::{self, TIMEOUT};
use crate::error::Error;
use crate::sys::descriptor::read_start;

const PATH: &str = "/push.v1.PusherService/Push";

const MAX_CREDENTIAL_BYTES: u64 = 16 << 10;

/// How much of the server's reason for a refusal is passed on.
const MAX_REASON_CHARS: usize = 300;

pub(super) struct Endpoint {
    agent: Agent,
    /// The URL without credentials and query.
    name: String,
    uri: Uri,
    credentials: Credentials,
    tenant: Option<String>,
}

enum Credentials {
    None,
    /// `USER:PASSWORD` from the URL.
    Given(String),
    /// Read for each request, because such files are replaced while programs run.
    File(PathBuf),
}

impl Endpoint {
    pub(super) fn new(url: &str, plan: &Plan) -> Result<Self, Error> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let rest = rest.split('#').next().unwrap_or(rest);
        let (user, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (root, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let root = root.trim_end_matches('/').trim_end_matches(PATH);
        let name = format!("{}://{root}", scheme.to_ascii_lowercase());
        let uri = format!("{name}{PATH}{query}").parse().map_err(|cause| {
            Error::new(format_args!("can't push to {name}: {cause}")).advising("correct the URL")
        })?;
        let credentials = match &plan.auth_file {
            Some(path) => {
                let checked = read_credentials(path).and_then(|_| std::path::absolute(path));
                Credentials::File(checked.map_err(|cause| unreadable(path, &cause))?)
            }
            None if user.is_empty() => Credentials::None,
            None => {
                let colon = if user.contains(':') { "" } else { ":" };
                let user = percent_decode_str(user).decode_utf8_lossy();
                Credentials::Given(format!("{user}{colon}"))
            }
        };
        // A timeout on the whole call would make `ureq` resolve names on a thread that isn't ours.
        let config = Agent::config_builder()
            .timeout_connect(Some(TIMEOUT))
            .timeout_send_request(Some(TIMEOUT))
            .timeout_send_body(Some(TIMEOUT))
            .timeout_recv_response(Some(TIMEOUT))
            .timeout_recv_body(Some(TIMEOUT))
            .proxy(proxy(&name)?)
            .tls_config(tls())
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("profiled/", env!("CARGO_PKG_VERSION")));
        Ok(Self {
            agent: Agent::with_parts(
                config.build(),
                transport::connector(),
                DefaultResolver::default(),
            ),
            name,
            uri,
            credentials,
            tenant: plan.tenant.clone(),
        })
    }

    /// The server, for messages.
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn post(&self, body: &[u8]) -> Result<(), Failure> {
        let secret = match &self.credentials {
            Credentials::None => None,
            Credentials::Given(secret) => Some(secret.clone()),
            Credentials::File(path) => Some(
                read_credentials(path)
                    .map_err(|cause| Failure::Transient(unreadable(path, &cause).to_string()))?,
            ),
        };
        let mut request = self.agent.post(&self.uri).content_type("application/proto");
        if let Some(secret) = &secret {
            request = request.header("Authorization", authorization(secret));
        }
        if let Some(tenant) = &self.tenant {
            request = request.header("X-Scope-OrgID", tenant);
        }
        let sent = request.send(body);
        let mut response = sent.map_err(|cause| match cause {
            ureq::Error::Timeout(Timeout::RecvResponse) => Failure::Unanswered,
            cause => Failure::Transient(cause.to_string()),
        })?;
        let mut reason = Vec::new();
        let reader = response.body_mut().as_reader();
        let _ = reader
            .take(4 * MAX_CREDENTIAL_BYTES)
            .read_to_end(&mut reason);
        let answer = format!("it answers {}", response.status());
        match response.status().as_u16() {
            200..300 => Ok(()),
            429 => Err(Failure::Throttled(answer)),
            408 | 500.. => Err(Failure::Transient(answer)),
            status @ (400 | 413 | 422) => {
                let reason = scrubbed(&String::from_utf8_lossy(&reason), secret.as_deref());
                Err(Failure::Refused(status, format!("{answer} ({reason})")))
            }
            status => Err(Failure::Refused(status, answer)),
        }
    }
}

/// The proxy that the environment names for `server`. `ureq`'s own choice ignores the scheme.
fn proxy(server: &str) -> Result<Option<Proxy>, Error> {
    let refusal = |cause| Error::new(format_args!("can't push to {server}: {cause}"));
    let url = proxy_for(server, |name| std::env::var(name).ok()).map_err(refusal)?;
    // The parser's own message might repeat a password.
    let malformed = |_| refusal("the proxy's URL is malformed; correct its variable".into());
    url.map(|url| Proxy::new(&url).map_err(malformed))
        .transpose()
}

/// A program that leaves rustls to pick its provider panics if both of the features `ring` and
/// `aws-lc-rs` are on, so a library can turn on neither. Graviola needs no feature of rustls, but
/// panics on an old processor: there the provider is the one that the program installs.
fn tls() -> TlsConfig {
    if !graviola::util::is_cpu_supported() {
        return TlsConfig::default();
    }
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls_graviola::default_provider().into())
        .build()
}

/// `USER:PASSWORD`, or a bearer token.
fn read_credentials(path: &Path) -> io::Result<String> {
    let text = String::from_utf8(read_start(path, MAX_CREDENTIAL_BYTES + 1)?).unwrap_or_default();
    let line = text.trim_start_matches('\u{feff}').trim();
    if line.is_empty()
        || line.contains(char::is_control)
        || text.len() as u64 > MAX_CREDENTIAL_BYTES
    {
        return Err(io::Error::other("it is not one short line"));
    }
    Ok(line.into())
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    Error::io(format_args!("read {}", path.display()), cause)
        .advising("`auth_file` must hold USER:PASSWORD, or a bearer token")
}

fn authorization(secret: &str) -> String {
    if secret.contains(':') {
        format!("Basic {}", BASE64_STANDARD.encode(secret))
    } else {
        format!("Bearer {secret}")
    }
}

/// The start of `reason`, without the credentials if the server has repeated them.
fn scrubbed(reason: &str, secret: Option<&str>) -> String {
    let secret = secret.unwrap_or_default();
    let encoded = BASE64_STANDARD.encode(secret);
    let parts = secret.splitn(2, ':');
    let forms = [&*encoded].into_iter().chain(parts);
    let reason = forms
        .filter(|form| !form.is_empty())
        .fold(reason.to_owned(), |text, form| text.replace(form, "***"));
    reason.trim().chars().take(MAX_REASON_CHARS).collect()
}
