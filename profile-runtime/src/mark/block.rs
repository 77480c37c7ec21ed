//! `mark!` and `label!`: a local variable that lasts to the end of its block.
//!
//! Where the variable lives tells whether it is held across an `.await`. In its function's frame it
//! is not. Inside the future that a wrapper is polling it is, and the wrapper puts it away between
//! polls. Anywhere else nothing would, and it would leak to other tasks, so it is ignored.

use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::call::Call;
use super::resumable::Resumable;
use super::site::Mark;
use super::task::{self, BLOCKS};
use super::{innermost, labels, mode};
use crate::capture::frame;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;

/// Holds one mark or label. It must stay where it is once it does.
#[derive(Default)]
pub struct Block(ManuallyDrop<Option<Held>>);

/// `outer` is the thread's word of marks or labels as it was before.
enum Held {
    Call(#[allow(dead_code)] Call),
    /// A mark that is held across an `.await`. It has no call if it is neither timed nor traced.
    Mark {
        call: Option<&'static Resumable>,
        outer: u64,
    },
    Label {
        outer: u64,
        is_in_future: bool,
    },
}

#[derive(PartialEq)]
enum Home {
    Frame,
    Wrapper,
    Elsewhere,
}

/// Caches where each site's block lives: the site's address, with a flag below in its low bits.
static VERDICTS: [AtomicUsize; 4097] = [const { AtomicUsize::new(0) }; 4097];
const IN_FRAME: usize = 1;
const SUSPENDS: usize = 2;

impl Block {
    /// Holds nothing yet.
    #[inline(always)]
    pub const fn new() -> Self {
        Self(ManuallyDrop::new(None))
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
        if mode::is_recording() {
            self.begin_label(key, value, Location::caller());
        }
    }

    #[inline(never)]
    fn begin_mark(&mut self, mark: &'static Mark, site: &'static Location<'static>) {
        let (home, local) = (self.home(site, &mut 0), Local::get());
        if home == Home::Frame {
            self.hold(Held::Call(mark.call()));
        } else if home == Home::Wrapper && !local.does_own_work() {
            let (record, id) = (local.record(), mark.id());
            let outer = innermost::push(&record.mark, id.into());
            let call = Resumable::of_block(id, record);
            call.inspect(|call| BLOCKS.set(BLOCKS.get().with(call)));
            self.hold(Held::Mark { call, outer });
        }
    }

    #[inline(never)]
    fn begin_label(&mut self, key: &str, value: &dyn Display, site: &'static Location<'static>) {
        let home = self.home(site, &mut 0);
        if home != Home::Elsewhere {
            let record = Local::get().record();
            let id = labels::with(record.labels.get() as u32, key, value);
            let outer = innermost::push(&record.labels, id.into());
            self.hold(Held::Label {
                outer,
                is_in_future: home == Home::Wrapper,
            });
        }
    }

    #[inline(always)]
    fn hold(&mut self, held: Held) {
        self.0 = ManuallyDrop::new(Some(held));
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// `callee` is a local of the function that the user's code called.
    #[inline]
    fn home(&self, site: &'static Location<'static>, callee: &mut u8) -> Home {
        let (address, key) = (self.address(), std::ptr::from_ref(site).addr());
        if task::is_in_polled_future(address) {
            return Home::Wrapper;
        }
        // Two entries, so that two sites with the same index don't keep evicting each other.
        let pair = &VERDICTS[key / 8 % (VERDICTS.len() - 1)..][..2];
        let known = pair.iter().find(|it| it.load(Relaxed) & !3 == key);
        match known.map(|it| it.load(Relaxed) & 3) {
            Some(IN_FRAME) => Home::Frame,
            Some(SUSPENDS) => Home::Elsewhere,
            _ => {
                let spare = &pair[usize::from(pair[0].load(Relaxed) != 0)];
                judge(address, callee, site, known.unwrap_or(spare))
            }
        }
    }

    #[inline(never)]
    fn end(&mut self) {
        match *self.0 {
            Some(Held::Label {
                outer,
                is_in_future: false,
            }) => {
                innermost::pop(&Local::get().adopted_record().labels, outer);
            }
            Some(Held::Call(_)) => *self.0 = None,
            _ => self.end_in_future(),
        }
    }

    #[inline(never)]
    fn end_in_future(&mut self) {
        let record = Local::get().adopted_record();
        let (word, outer) = match *self.0 {
            Some(Held::Label { outer, .. }) => (&record.labels, outer),
            Some(Held::Mark { call, outer }) => {
                call.inspect(|call| BLOCKS.set(BLOCKS.get().end(call, record)));
                (&record.mark, outer)
            }
            _ => return,
        };
        // A future may drop its blocks after its wrapper has put their marks and labels away.
        if task::is_in_polled_future(self.address()) {
            innermost::pop(word, outer);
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
    if frame::is_in_callers_frame(address, callee) {
        verdict.store(key | IN_FRAME, Relaxed);
        return Home::Frame;
    }
    if verdict.swap(key | SUSPENDS, Relaxed) != key | SUSPENDS {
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
