//! The timed `mark!` blocks that a wrapped future holds open, which wait while the future does.

use super::resumable::Resumable;
use crate::thread_state::record::Record;

/// A block's link is the number of the next one, and one of these.
const LISTED: u64 = 1 << 32;
/// It has ended, and left its cell for the list to give up.
const ENDED: u64 = 1 << 33;

/// The number of the newest, or 0.
#[derive(Clone, Copy)]
pub struct OpenBlocks(u32);

impl OpenBlocks {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// A block's cell may be given up as soon as it has been yielded.
    fn iter(mut self) -> impl Iterator<Item = &'static Resumable> {
        std::iter::from_fn(move || {
            Resumable::numbered(self.0).inspect(|it| self.0 = it.link.get() as u32)
        })
    }

    pub fn with(self, block: &Resumable) -> Self {
        block.link.set(LISTED | u64::from(self.0));
        Self(block.number())
    }

    /// Ends a block, and returns the rest. One that is dropped outside its wrapper's polls, as the
    /// loser of a race is, may be in another list or in none.
    pub fn end(self, block: &'static Resumable, record: &Record) -> Self {
        let (number, link) = (block.number(), block.link.get());
        let before = self.iter().find(|it| it.link.get() as u32 == number);
        let is_here = self.0 == number || before.is_some();
        block.resume(record);
        block.suspend();
        block.end();
        if is_here || link & LISTED == 0 {
            before.inspect(|it| {
                it.link
                    .set(it.link.get() >> 32 << 32 | u64::from(link as u32))
            });
            block.release();
        } else {
            block.link.set(link | ENDED);
        }
        if self.0 == number {
            Self(link as u32)
        } else {
            self
        }
    }

    #[inline(never)]
    pub fn resume(self, record: &Record) {
        self.iter().for_each(|it| _ = it.resume(record));
    }

    /// With `done`, the future will not run again, and the list is at an end.
    #[inline(never)]
    pub fn suspend(self, done: bool) {
        for block in self.iter() {
            block.suspend();
            if done && block.link.replace(0) & ENDED != 0 {
                block.release();
            }
        }
    }
}
