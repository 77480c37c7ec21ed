//! A call of a marked function, from entry to return.

use super::site::Mark;
use super::stats::Stats;
use super::timer::Timer;
use super::{edges, innermost, mode, tables};
use crate::thread_state::local::Local;
use crate::thread_state::record::{NONE, Record};

/// Ends the call when dropped.
// One word, as every frame of a marked function has to keep it: the thread's outer mark and a
// `Timer`, or 0 if there is nothing to end.
#[must_use]
pub struct Call(u64);

impl Mark {
    /// Begins a call.
    // Not `always`, which would copy it into each marked function of a debug build too.
    #[inline]
    pub fn call(&'static self) -> Call {
        match mode::get() {
            0 => Call(0),
            mode => {
                unlikely();
                begin(self, mode)
            }
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.0 != 0 {
            unlikely();
            end(self.0);
        }
    }
}

/// Has the marked function laid out for the idle case, which also keeps its frame a word smaller.
#[cold]
#[inline(always)]
fn unlikely() {}

/// The commonest modes get code of their own, without the others' branches and registers.
#[inline(never)]
fn begin(mark: &'static Mark, mode: u32) -> Call {
    const EXACTLY: u32 = mode::TIME | mode::EXACT;
    match mode & mode::OF_CALLS {
        mode::TIME => begin_fixed::<{ mode::TIME }>(mark),
        EXACTLY => begin_fixed::<EXACTLY>(mark),
        mode::TRACE => begin_fixed::<{ mode::TRACE }>(mark),
        mode => begin_any(mark, mode),
    }
}

/// Handles only the usual case: the mark and the thread are known, and no span is innermost.
#[inline(never)]
fn begin_fixed<const MODE: u32>(mark: &'static Mark) -> Call {
    let (local, id) = (Local::get(), mark.known_id());
    // A thread that has used the stats has a record, and the mark has an id.
    let stats = (MODE & mode::TIME != 0)
        .then(|| tables::recent(id))
        .flatten();
    let record = local.adopted_record();
    let is_known = match MODE & mode::TIME {
        0 => id != 0 && !std::ptr::eq(record, &NONE),
        _ => stats.is_some(),
    };
    if !is_known || local.does_own_work() || innermost::is_span(&record.mark) {
        return begin_any(mark, MODE);
    }
    match stats {
        Some(stats) if MODE == mode::TIME => match Timer::begin_untimed(stats, id) {
            Some(timer) => enter(record, id, (timer, 0)),
            None => begin_timed(record, id, stats),
        },
        _ => enter(record, id, Timer::begin_in(stats, id, MODE)),
    }
}

#[inline(never)]
fn begin_timed(record: &Record, id: u32, stats: &Stats) -> Call {
    enter(record, id, Timer::begin_in(Some(stats), id, mode::TIME))
}

#[inline(never)]
fn begin_any(mark: &'static Mark, mode: u32) -> Call {
    let local = Local::get();
    if local.does_own_work() {
        return Call(0);
    }
    let (record, id) = (local.record(), mark.id());
    if innermost::take_over_span(&record.mark, id) {
        return Call(0);
    }
    enter(record, id, Timer::begin(record, id, mode))
}

#[inline(always)]
fn enter(record: &Record, id: u32, (mut timer, start): (Timer, u64)) -> Call {
    let outer = innermost::push(&record.mark, id.into());
    if timer.is_traced() && !edges::begin(timer.slot(), start) {
        timer = timer.untraced();
    }
    Call(outer | timer.0)
}

#[inline(never)]
fn end(call: u64) {
    innermost::pop(&Local::get().adopted_record().mark, call);
    Timer(call).end(|timer, now| edges::end(timer.slot(), now));
}
