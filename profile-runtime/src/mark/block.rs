//! `mark!` and `label!`: a local variable that lasts to the end of its block.
//!
//! Where the variable lives tells whether it is held across an `.await`. In its function's frame it
//! is not. Inside the future that a wrapper is polling it is, and the wrapper puts it away between
//! polls. Anywhere else nothing would, and it would leak to other tasks, so it is ignored.

use std::fmt::Display;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::call::Active;
use super::future::Span;
use super::task::{self, Reading};
use super::{Mark, labels, mode};
use crate::capture::local::Local;
use crate::capture::word::Word;
use crate::capture::{own_work, unwind};

/// Holds one mark or label. It must stay where it is once it does.
#[derive(Default)]
pub struct Block(Option<Held>);

enum Held {
    Call(Active),
    Span {
        span: Span,
        first_reading: Reading,
        id: u32,
        outer: u32,
    },
    Label {
        id: u32,
        outer: u32,
    },
}

#[derive(PartialEq)]
enum Home {
    Frame,
    Wrapper,
    Elsewhere,
}

/// The sites whose blocks have been found a home, each with one of these in its lowest bits.
static VERDICTS: [AtomicUsize; 4096] = [const { AtomicUsize::new(0) }; 4096];
const IN_FRAME: usize = 1;
const SUSPENDS: usize = 2;
const SUSPENDS_AND_SAID_SO: usize = 3;

impl Block {
    /// Holds nothing yet.
    #[inline(always)]
    pub const fn new() -> Self {
        Self(None)
    }

    /// Marks the rest of the block.
    #[inline(always)]
    #[track_caller]
    pub fn mark(&mut self, mark: &'static Mark) {
        if mode::is_recording() {
            self.begin_mark(mark, Location::caller());
        }
    }

    /// Labels the rest of the block.
    #[inline(always)]
    #[track_caller]
    pub fn label(&mut self, key: &str, value: &dyn Display) {
        self.begin_label(key, value, Location::caller());
    }

    #[inline(never)]
    fn begin_mark(&mut self, mark: &'static Mark, site: &'static Location<'static>) {
        self.0 = match self.home(site, &mut 0) {
            Home::Frame => Active::begin(mark).map(Held::Call),
            Home::Wrapper => {
                let (record, id) = (Local::get().record(), mark.id());
                let (outer, span) = (
                    record.mark.replace(id.into()) as u32,
                    Span::begin(record, id),
                );
                Some(Held::Span {
                    first_reading: span.first_reading(),
                    span,
                    id,
                    outer,
                })
            }
            Home::Elsewhere => None,
        };
    }

    #[inline(never)]
    fn begin_label(&mut self, key: &str, value: &dyn Display, site: &'static Location<'static>) {
        let label = labels::single(key, value);
        if self.home(site, &mut 0) != Home::Elsewhere {
            let record = Local::get().record();
            let outer = record.labels.get() as u32;
            let id = labels::nested(outer, label);
            record.labels.set(id.into());
            self.0 = Some(Held::Label { id, outer });
        }
    }

    /// `callee` is a local of the function that the user's code called.
    #[inline]
    fn home(&self, site: &'static Location<'static>, callee: &mut u8) -> Home {
        let (address, key) = (
            std::ptr::from_ref(self).addr(),
            std::ptr::from_ref(site).addr(),
        );
        if task::place().contains(&address) {
            return Home::Wrapper;
        }
        // Of two neighbours, so that a pair of sites that meet here don't keep evicting each other.
        let pair = &VERDICTS[key / 8 % (VERDICTS.len() - 1)..][..2];
        let known = pair.iter().find(|it| it.load(Relaxed) & !3 == key);
        match known.map(|it| it.load(Relaxed) & 3) {
            Some(IN_FRAME) => Home::Frame,
            Some(SUSPENDS_AND_SAID_SO) => Home::Elsewhere,
            _ => {
                let spare = &pair[usize::from(pair[0].load(Relaxed) != 0)];
                judge(address, callee, site, known.unwrap_or(spare))
            }
        }
    }

    #[inline(never)]
    fn end(&self) {
        match &self.0 {
            Some(Held::Call(active)) => active.end(),
            Some(Held::Span {
                span,
                first_reading,
                id,
                outer,
            }) => {
                let record = Local::get().record();
                span.end(record, *first_reading);
                put_back(&record.mark, *id, *outer);
            }
            Some(Held::Label { id, outer }) => put_back(&Local::get().record().labels, *id, *outer),
            None => {}
        }
    }
}

#[cold]
fn judge(
    address: usize,
    callee: &u8,
    site: &'static Location<'static>,
    verdict: &AtomicUsize,
) -> Home {
    let (_own, key) = (own_work(), std::ptr::from_ref(site).addr());
    if verdict.load(Relaxed) != key | SUSPENDS && unwind::is_in_callers_frame(address, callee) {
        verdict.store(key | IN_FRAME, Relaxed);
        return Home::Frame;
    }
    if !mode::is_recording() {
        verdict.store(key | SUSPENDS, Relaxed);
    } else if verdict.swap(key | SUSPENDS_AND_SAID_SO, Relaxed) != key | SUSPENDS_AND_SAID_SO {
        crate::say::warn(format_args!(
            "the mark! or label! at {site} is ignored: it is held across an .await, where it \
             would leak to other tasks; put #[profiled] on its async fn, or use .labeled(..)"
        ));
    }
    Home::Elsewhere
}

impl Drop for Block {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.end();
        }
    }
}

/// Ends `id`, which replaced `outer`. Futures joined in one task can end their blocks out of order;
/// taking the lower number then leaves nothing behind once all have ended.
#[inline(always)]
pub(super) fn put_back(current: &Word, id: u32, outer: u32) {
    let (now, outer) = (current.get(), u64::from(outer));
    current.set(if now == id.into() {
        outer
    } else {
        now.min(outer)
    });
}
