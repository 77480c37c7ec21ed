//! `mark!` and `label!`: a local variable that lasts to the end of its block.
//!
//! Where the variable lives tells whether it is held across an `.await`. In its function's frame it
//! is not. Inside the future that a wrapper is polling it is, and the wrapper puts it away between
//! polls. Anywhere else nothing would, and it would leak to other tasks, so it is ignored.

use std::fmt::Display;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::call::Call;
use super::future::Span;
use super::{Mark, labels, mode, task};
use crate::capture::frame;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

/// Holds one mark or label. It must stay where it is once it does.
#[derive(Default)]
pub struct Block(Option<Held>);

struct Held {
    what: What,
    /// The mark or set of labels, and the one that it replaced.
    id: u32,
    outer: u32,
}

enum What {
    Call(#[allow(dead_code)] Call),
    Span(Span),
    Label,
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
        let (home, local) = (self.home(site, &mut 0), Local::get());
        if home != Home::Elsewhere && !local.does_own_work() {
            let (record, id) = (local.record(), mark.id());
            let outer = record.mark.replace(id.into()) as u32;
            let what = match home {
                Home::Wrapper => What::Span(Span::begin(record, id, mode::get()).0),
                _ => What::Call(mark.call()),
            };
            self.0 = Some(Held { what, id, outer });
        }
    }

    #[inline(never)]
    fn begin_label(&mut self, key: &str, value: &dyn Display, site: &'static Location<'static>) {
        let label = labels::single(key, value);
        if self.home(site, &mut 0) != Home::Elsewhere {
            let record = Local::get().record();
            let outer = record.labels.get() as u32;
            let id = labels::nested(outer, label);
            record.labels.set(id.into());
            self.0 = Some(Held {
                what: What::Label,
                id,
                outer,
            });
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
    fn end(&mut self) {
        let (Some(Held { what, id, outer }), record) = (self.0.take(), Local::get().record())
        else {
            return;
        };
        let current = if matches!(what, What::Label) {
            &record.labels
        } else {
            &record.mark
        };
        let now = current.get();
        if let What::Span(span) = &what {
            span.end(span.stats());
        }
        drop(what);
        current.set(after(now, id, outer));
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
    if verdict.load(Relaxed) != key | SUSPENDS && frame::is_in_callers_frame(address, callee) {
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

/// What is in force once `id`, which replaced `outer`, ends. Futures joined in one task can end
/// their blocks out of order; taking the lower number then leaves nothing behind once all have ended.
pub(super) fn after(now: u64, id: u32, outer: u32) -> u64 {
    if now == u64::from(id) {
        outer.into()
    } else {
        now.min(outer.into())
    }
}
