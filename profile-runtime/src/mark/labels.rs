//! Finds the set that a label makes, and puts it on a future.
//!
//! A label that has been seen before is only hashed: its text is not kept, and no lock is taken.

use std::fmt::{self, Display, Write};
use std::hash::Hasher;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::FxHasher;

use super::id_cache::IdCache;
use super::label_sets::LabelSets;
use super::task::{Role, Watched};
use super::usage::Usage;
use super::{innermost, mode};
use crate::sys::in_forked_child;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;
use crate::thread_state::record::Record;

/// A longer key or value is cut to this many characters.
const MAX_LENGTH: usize = 200;

static SETS: LazyLock<Mutex<LabelSets>> = LazyLock::new(Mutex::default);
/// By the outer set, and either a key and a value or the set of one label.
static KNOWN: IdCache = IdCache::new();

/// Hashes what is written to it, and passes it on.
struct Digest<F>(FxHasher, F);

impl<F: FnMut(&str)> Write for Digest<F> {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        self.0.write(part.as_bytes());
        self.1(part);
        Ok(())
    }
}

/// `keep` is given the value's text.
#[inline(always)]
fn hash(outer: u32, key: &str, value: &dyn Display, keep: impl FnMut(&str)) -> u64 {
    let mut digest = Digest(FxHasher::default(), keep);
    digest.0.write_u32(outer);
    digest.0.write(key.as_bytes());
    _ = fmt::write(&mut digest, format_args!("{value}"));
    digest.0.finish()
}

fn cut(text: &str) -> &str {
    let end = text.char_indices().nth(MAX_LENGTH);
    end.map_or(text, |(end, _)| &text[..end])
}

/// The set `outer` with a label added.
#[inline(always)]
pub(super) fn with(outer: u32, key: &str, value: &dyn Display) -> u32 {
    #[cold]
    fn add(outer: u32, key: &str, value: &dyn Display) -> u32 {
        if in_forked_child() {
            return outer;
        }
        // Hashed again, as a value need not give the same text twice.
        let (_own, mut text) = (own_work(), String::new());
        let hash = hash(outer, key, value, |part| text.push_str(part));
        let mut sets = SETS.lock();
        let label = sets.single(cut(key), cut(&text));
        let id = sets.combine(outer, label.unwrap_or_else(|other| other));
        // Values that have become `[other]` seldom return, and would push out those that do.
        if label.is_ok() {
            KNOWN.insert(hash, id);
        }
        id
    }
    let (local, before) = (Local::get(), Usage::at(0));
    let known = KNOWN.get(hash(outer, key, value, |_| ()));
    // What formatting allocates is not the call's. This costs less than `own_work`.
    local.heap.allocs.set(before.allocs);
    local.heap.bytes.set(before.bytes);
    known.unwrap_or_else(|| add(outer, key, value))
}

/// The set `outer` with the set of one label added.
fn combine(outer: u32, label: u32) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write_u64(u64::from(outer) << 32 | u64::from(label));
    KNOWN.get(hasher.finish()).unwrap_or_else(|| {
        if in_forked_child() {
            return outer;
        }
        let _own = own_work();
        let id = SETS.lock().combine(outer, label);
        KNOWN.insert(hasher.finish(), id);
        id
    })
}

/// The keys and values of a set. Where a key repeats, the innermost counts.
pub fn pairs(id: u32) -> Vec<(&'static str, &'static str)> {
    let _own = own_work();
    SETS.lock().pairs(id)
}

/// The role of a labeled future: the set of its label, or 0.
pub struct WithLabel(u32);

impl Role for WithLabel {
    #[inline(always)]
    fn is_idle(&self) -> bool {
        mode::get() == 0
    }

    #[inline(always)]
    fn begin(&mut self, record: &'static Record, _fresh: bool) {
        let id = match (record.labels.get() as u32, self.0) {
            (_, 0) => return,
            (0, label) => label,
            (outer, label) => combine(outer, label),
        };
        // The wrapper puts the outer labels back.
        innermost::push(&record.labels, id.into());
    }
}

#[inline(always)]
pub fn labeled<F>(future: F, key: &str, value: &dyn Display) -> Watched<F, WithLabel> {
    #[inline(never)]
    fn single(key: &str, value: &dyn Display) -> u32 {
        with(0, key, value)
    }
    let label = if mode::is_recording() {
        single(key, value)
    } else {
        0
    };
    Watched::new(future, WithLabel(label))
}

/// Adds no label, but carries the marks and labels that the future holds across its awaits.
pub fn carried<F>(future: F) -> Watched<F, WithLabel> {
    Watched::new(future, WithLabel(0))
}
