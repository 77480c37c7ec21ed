//! A call that another library enters and leaves, any number of times and on any threads.

use std::cell::RefCell;

use super::innermost::{self, BY_SPAN};
use super::resumable::{Entry, Resumable};
use super::usage::Usage;
use super::{edges, mode};
use crate::sys::clock;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

/// A span's link, if it is the first thing in a marked function of its name, which counts the call.
const DUPLICATE: u64 = 1;

/// A span that this thread is in.
struct Entered {
    key: u64,
    call: &'static Resumable,
    outer_mark: u64,
    /// Nonzero if its start is in the trace.
    traced_slot: u32,
    share: Share,
}

/// What an entry adds to its span.
enum Share {
    Run,
    /// Another thread has the span's run, and this is the thread's usage on entry.
    Alongside(Usage),
    Nothing,
}

thread_local!(static ENTERED: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) });

#[inline(always)]
fn with_entered<R>(work: impl FnOnce(&mut Vec<Entered>) -> Option<R>) -> Option<R> {
    ENTERED
        .try_with(|it| work(&mut *it.try_borrow_mut().ok()?))
        .ok()?
}

/// The calling thread enters, until [`leave`] with the same `key`.
#[inline]
pub fn enter(call: &'static Resumable, key: u64) {
    with_entered(|entered| {
        if entered.len() == entered.capacity() {
            let _own = own_work();
            entered.reserve(1);
        }
        entered.push(begin(call, key)?);
        Some(())
    });
}

#[inline(always)]
fn begin(call: &'static Resumable, key: u64) -> Option<Entered> {
    let (local, mark) = (Local::get(), call.mark.get());
    if local.does_own_work() || call.link.get() == DUPLICATE {
        return None;
    }
    let record = local.record();
    let (mode, slot) = mode::for_call(mode::get(), record, mark as u32);
    let (share, now) = match call.resume(record) {
        (Entry::First, _) if innermost::is(&record.mark, mark) => {
            call.link.set(DUPLICATE);
            return None;
        }
        (Entry::First, _) => (Share::Run, call.begin_span(record, mode, slot)),
        (Entry::Again, now) => (Share::Run, now),
        (Entry::Alongside, _) if call.stats().is_some_and(|it| !it.is_open()) => {
            let now = clock::ticks();
            (Share::Alongside(Usage::at(now)), Some(now))
        }
        (Entry::Alongside, _) => (Share::Nothing, None),
    };
    let is_traced = mode & mode::TRACE != 0 && edges::begin(slot, now.unwrap_or_else(clock::ticks));
    Some(Entered {
        key,
        call,
        outer_mark: innermost::push(&record.mark, mark | BY_SPAN),
        traced_slot: if is_traced { slot } else { 0 },
        share,
    })
}

/// Ends the calling thread's latest entry with this key, if it has one.
#[inline]
pub fn leave(key: u64) {
    let take = |entered: &mut Vec<Entered>| match entered.iter().rposition(|it| it.key == key)? {
        last if last + 1 == entered.len() => entered.pop(),
        at => Some(entered.remove(at)),
    };
    let Some(entered) = with_entered(take) else {
        return;
    };
    let now = match entered.share {
        Share::Run => entered.call.suspend(),
        Share::Alongside(began) => Some(leave_alongside(entered.call, began)),
        Share::Nothing => None,
    };
    if entered.traced_slot != 0 {
        edges::end(entered.traced_slot, now.unwrap_or_else(clock::ticks));
    }
    innermost::pop(&Local::get().adopted_record().mark, entered.outer_mark);
}

/// Adds the entry's allocations, and the time by which it has outlasted the span's run.
#[cold]
fn leave_alongside(call: &Resumable, began: Usage) -> u64 {
    let now = clock::ticks();
    let (used, ticks) = (Usage::at(now).since(began), call.take_wait(now));
    call.stats()
        .inspect(|it| it.add_run(Usage { ticks, ..used }));
    if ticks != 0 {
        call.last_run.set(now);
    }
    now
}

/// Ends a span that no thread is in.
#[inline]
pub fn close(call: &'static Resumable) {
    call.end();
    call.release();
}
