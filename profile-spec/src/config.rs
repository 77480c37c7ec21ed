//! A whole spec, from text or from the builder.
//!
//! What few programs call is `#[inline]`, so that the others don't compile it.

use std::{fmt, str::FromStr};

use crate::item::{self, Item};
use crate::{Error, Kind, Plan, option, resolve};

/// The most items in one spec.
const MAX_ITEMS: usize = 256;

/// What to record: a spec, built with typed calls or read from text.
///
/// The builder's calls never fail. Their values are checked by the same rules as a spec's, when
/// the recording starts. [`Display`](fmt::Display) gives the spec, with credentials hidden, and
/// [`FromStr`] reads and checks one.
///
/// ```
/// # use profiled_spec::{Config, Kind};
/// use std::time::Duration;
///
/// let config = Config::new()
///     .kind(Kind::Cpu)
///     .output(Kind::Mem, "heap.pprof")
///     .every(Duration::from_secs(60))
///     .keep(5);
/// assert_eq!(config.to_string(), "cpu,mem:heap.pprof,every=1m,keep=5");
/// assert_eq!(config, "cpu, mem:heap.pprof, every=60s, keep=5".parse().unwrap());
/// ```
///
/// With the `serde` feature it is read from a config file, as a spec string, a table of the same
/// names, or a list of either.
#[derive(Clone)]
pub struct Config {
    pub(crate) enabled: bool,
    /// Never empty. The builder adds to the last.
    pub(crate) recordings: Vec<Vec<Item>>,
}

/// Whether `spec` is one of the words that turn recording off: `off`, `0`, `false`, `no`, `none`.
#[must_use]
pub fn is_off(spec: &str) -> bool {
    whole_switch(spec) == Some(false)
}

fn whole_switch(spec: &str) -> Option<bool> {
    option::switch(&spec.trim().to_ascii_lowercase())
}

impl Config {
    /// One recording with nothing named yet, which means `cpu,mem`.
    #[must_use]
    pub fn new() -> Self {
        Self {
            enabled: true,
            recordings: vec![Vec::new()],
        }
    }

    /// Turns the whole config on or off. One that is off records nothing and is not checked.
    #[must_use]
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }

    /// Adds the recordings of `other`, as `;` does. Later calls apply to the last of them.
    /// A side that is off adds none.
    #[must_use]
    #[inline]
    pub fn and(mut self, mut other: Self) -> Self {
        if !self.enabled {
            return other;
        }
        if other.enabled {
            self.recordings.append(&mut other.recordings);
        }
        self
    }

    /// The plan of each recording, or the first mistake. A config that is off has no plans.
    pub fn plans(&self) -> Result<Vec<Plan>, Error> {
        let (plans, mut errors) = self.resolve(false);
        errors.truncate(1);
        errors.pop().map_or(Ok(plans), Err)
    }

    pub(crate) fn resolve(&self, for_main: bool) -> (Vec<Plan>, Vec<Error>) {
        let (mut plans, mut errors) = (Vec::new(), Vec::new());
        if !self.enabled {
            return (plans, errors);
        }
        if self.recordings.iter().map(Vec::len).sum::<usize>() > MAX_ITEMS {
            let message = format!("the spec has more than {MAX_ITEMS} items; shorten it");
            return (plans, vec![Error::disabling(0, &message)]);
        }
        let names =
            |items: &[Item], words: &[&str]| items.iter().any(|it| words.contains(&&*it.name));
        let mut timed = self.recordings.iter().any(|it| names(it, &["time", "all"]));
        for items in &self.recordings {
            let add_time = for_main && (!timed || names(items, &["exact"]));
            if let Some(plan) = resolve::recording(items, add_time, &mut errors) {
                timed |= plan.has(Kind::Time);
                plans.push(plan);
            }
        }
        (plans, errors)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

/// Two configs are equal when they ask for the same recordings, however they are spelt.
impl PartialEq for Config {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self.plans(), other.plans()) {
            (Ok(these), Ok(those)) => these == those,
            _ => self.to_string() == other.to_string(),
        }
    }
}

/// Takes a spec unchecked: a mistake in it shows when the recording starts.
impl From<&str> for Config {
    fn from(spec: &str) -> Self {
        if let Some(enabled) = whole_switch(spec) {
            return Self::new().enabled(enabled);
        }
        let mut config = Self::new();
        let recordings = item::split(spec);
        if !recordings.is_empty() {
            config.recordings = recordings;
        }
        config
    }
}

impl From<String> for Config {
    fn from(spec: String) -> Self {
        spec.as_str().into()
    }
}

impl From<&String> for Config {
    fn from(spec: &String) -> Self {
        spec.as_str().into()
    }
}

impl From<&Self> for Config {
    fn from(config: &Self) -> Self {
        config.clone()
    }
}

impl FromStr for Config {
    type Err = Error;

    #[inline]
    fn from_str(spec: &str) -> Result<Self, Error> {
        let config = Self::from(spec);
        config.plans()?;
        Ok(config)
    }
}

impl fmt::Display for Config {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.enabled {
            return f.write_str("off");
        }
        for (at, items) in self.recordings.iter().enumerate() {
            f.write_str(if at > 0 { "; " } else { "" })?;
            f.write_str(if items.is_empty() { "cpu,mem" } else { "" })?;
            for (at, item) in items.iter().enumerate() {
                write!(f, "{}{item}", if at > 0 { "," } else { "" })?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Config {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Config({:?})", self.to_string())
    }
}
