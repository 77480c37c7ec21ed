//! Requests and responses, whatever carries them.

use std::sync::Arc;
use std::time::Duration;

use profiled_format::escape;

/// The longest recording that a request may ask for.
pub(super) const MAX_SECONDS: f64 = 600.0;

pub(crate) struct Request {
    pub(crate) path: String,
    /// What follows the `?`.
    pub(crate) query: String,
    pub(crate) body: Vec<u8>,
}

impl Request {
    /// The time that `seconds` asks for.
    pub(super) fn seconds(&self) -> Result<Option<Duration>, Response> {
        let Some(text) = self.parameter("seconds") else {
            return Ok(None);
        };
        match text.parse() {
            Ok(seconds) if seconds > 0.0 && seconds <= MAX_SECONDS => {
                Ok(Some(Duration::from_secs_f64(seconds)))
            }
            _ => Err(Response::error(
                400,
                &format!("`seconds` must be above 0 and at most {MAX_SECONDS}, not `{text}`"),
            )),
        }
    }

    /// Whether `debug` asks for text.
    pub(super) fn wants_text(&self) -> bool {
        self.parameter("debug").is_some_and(|level| level != "0")
    }

    /// An empty one, as a form sends, counts as missing.
    fn parameter(&self, name: &str) -> Option<&str> {
        let mut pairs = self.query.split('&').filter_map(|it| it.split_once('='));
        let (_, value) = pairs.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value).filter(|value| !value.is_empty())
    }
}

pub(crate) struct Response {
    pub(crate) status: u16,
    /// All but those of framing. No value holds text from the request or the program.
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: Vec<u8>,
    /// Counts a large body against a limit for as long as the response lives.
    pub(super) _permit: Option<Arc<()>>,
}

impl Response {
    pub(super) fn text(text: impl Into<Vec<u8>>) -> Self {
        Self::new("text/plain; charset=utf-8", text.into())
    }

    pub(super) fn page(html: String) -> Self {
        Self::new("text/html; charset=utf-8", html.into())
    }

    pub(super) fn file(name: &str, bytes: Vec<u8>) -> Self {
        let disposition = format!("attachment; filename=\"{name}\"");
        Self::new("application/octet-stream", bytes).with("Content-Disposition", &disposition)
    }

    pub(super) fn redirect(location: &'static str) -> Self {
        Self {
            status: 302,
            ..Self::text("").with("Location", location)
        }
    }

    /// `X-Go-Pprof` makes `go tool pprof` show the message.
    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self {
            status,
            ..Self::text(format!("{}\n", escape::terminal(message))).with("X-Go-Pprof", "1")
        }
    }

    pub(super) fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    fn new(content_type: &str, body: Vec<u8>) -> Self {
        let response = Self {
            status: 200,
            headers: Vec::new(),
            body,
            _permit: None,
        };
        response
            .with("Content-Type", content_type)
            .with("X-Content-Type-Options", "nosniff")
            .with("Cache-Control", "no-store")
    }
}
