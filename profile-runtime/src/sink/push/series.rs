//! Turns a profile into the body of a push request, with labels that Pyroscope accepts.

use std::hash::{BuildHasher, RandomState};

use profiled_format::protobuf::Fields;
use profiled_format::{Label, LabelValue, Profile, Text, pprof};
use profiled_spec::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::shrink;
use crate::error::Error;
use crate::sink::file::unix_time;

/// Pyroscope's default limits on the labels of a series.
const MAX_LABELS: usize = 30;
const MAX_KEY_BYTES: usize = 1024;
const MAX_VALUE_BYTES: usize = 2048;

/// Each value of a sample label becomes a series, so a key that has had more is left out.
const MAX_VALUES: usize = 100;

/// The labels that every series has.
const NAME: &str = "__name__";
const DELTA: &str = "__delta__";
const SERVICE: &str = "service_name";

pub(super) struct Series {
    /// All but [`NAME`].
    labels: Vec<(String, String)>,
    /// The keys of the sample labels seen so far, each with up to [`MAX_VALUES`] + 1 values.
    seen: FxHashMap<Text, FxHashSet<Text>>,
}

impl Series {
    pub(super) fn new(service: &str, tags: &[(String, String)]) -> Result<Self, Error> {
        // Told that these are deltas already, the server doesn't subtract one from the next.
        let own = [(DELTA, "false"), (SERVICE, service)];
        let mut labels = Vec::from(own.map(|(key, value)| (key.into(), value.into())));
        labels.extend_from_slice(tags);
        if labels.len() >= MAX_LABELS {
            let most = MAX_LABELS - own.len() - 1;
            return Err(Error::new(format_args!(
                "`push` has {} tags, and Pyroscope takes {most}; leave some out",
                tags.len()
            )));
        }
        if tags.iter().any(|(key, _)| key == SERVICE) {
            return Err(Error::new("`tag.service_name` is taken; use `service=`"));
        }
        match labels.iter().find(|(key, value)| !fits(key, value)) {
            Some((key, _)) => Err(Error::new(format_args!(
                "the label `{key}` of `push` is too long for Pyroscope; \
                 keep its key within {MAX_KEY_BYTES} bytes and its value within {MAX_VALUE_BYTES}"
            ))),
            None => Ok(Self {
                labels,
                seen: FxHashMap::default(),
            }),
        }
    }

    /// A `PushRequest` of one series with one profile.
    pub(super) fn request(&mut self, kind: Kind, mut profile: Profile) -> Vec<u8> {
        self.drop_unbounded_labels(&mut profile);
        // Pyroscope refuses a time that is an hour old, which the start of a long period is.
        profile.time_nanos = unix_time().as_nanos() as _;
        let profile = pprof::write(&shrink::to_limits(&profile));
        let name = kind.info().profile.as_ref().map_or("", |it| it.push_name);
        let mut request = Vec::new();
        request.message(1, &|series| {
            let labels = self.labels.iter().map(|(key, value)| (&**key, &**value));
            for (key, value) in labels.chain([(NAME, name)]) {
                series.message(1, &|label| {
                    label.bytes(1, key.as_bytes());
                    label.bytes(2, value.as_bytes());
                });
            }
            series.message(2, &|sample| {
                sample.bytes(1, &profile);
                sample.bytes(2, uuid().as_bytes());
            });
        });
        request
    }

    fn drop_unbounded_labels(&mut self, profile: &mut Profile) {
        for label in profile.label_sets.iter().flatten() {
            self.note(label);
        }
        for labels in &mut profile.label_sets {
            labels.retain(|label| {
                let values = self.seen.get(&label.key);
                matches!(&label.value, LabelValue::Text(value)
                    if values.is_some_and(|it| it.len() <= MAX_VALUES && it.contains(value)))
            });
        }
    }

    fn note(&mut self, Label { key, value }: &Label) {
        let LabelValue::Text(value) = value else {
            return;
        };
        let has_room = 1 + self.labels.len() + self.seen.len() < MAX_LABELS;
        if fits(key, value) && (self.seen.contains_key(key) || has_room && self.is_free(key)) {
            let values = self.seen.entry(key.clone()).or_default();
            if values.len() <= MAX_VALUES {
                values.insert(value.clone());
            }
        }
    }

    /// Whether samples may use `key`. Threads' names are numbered, and may never repeat.
    fn is_free(&self, key: &str) -> bool {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '.';
        key.starts_with(|it: char| it.is_ascii_alphabetic())
            && key.chars().all(is_plain)
            && key != "thread"
            && self.labels.iter().all(|(taken, _)| taken != key)
    }
}

fn fits(key: &str, value: &str) -> bool {
    key.len() <= MAX_KEY_BYTES && value.len() <= MAX_VALUE_BYTES
}

/// A random UUID, which the protocol asks of each profile.
fn uuid() -> String {
    let random = RandomState::new();
    let [a, b] = [0, 1].map(|half| format!("{:016x}", random.hash_one(half)));
    let (time, node) = (&a[..8], &b[4..]);
    format!("{time}-{}-4{}-8{}-{node}", &a[8..12], &a[13..], &b[1..4])
}
