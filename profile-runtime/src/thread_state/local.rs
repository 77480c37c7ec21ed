//! What each thread keeps for itself.
//!
//! It needs neither allocation nor a destructor, so it is there before `main`, inside the
//! allocator, in signal handlers and while the thread exits.

use std::cell::Cell;

use super::counters::{Counters, Progress};
use super::record::{self, Record};
use crate::sys::word::{LocalWord, Wide};
use crate::sys::{clock, os};

/// Only its own thread touches it, in signal handlers too.
pub struct Local {
    pub heap: Counters,
    /// Depth of [`super::own_work`].
    pub(super) own: LocalWord,
    /// Nonzero on a thread that we started.
    pub(super) is_ours: LocalWord,
    /// The routes on which its allocations go to the private heap: see [`super::apart`].
    pub private: LocalWord,
    /// Where on the stack its last allocation left the fast path, plus the route that it came by.
    pub last_allocation: LocalWord,
    /// Nonzero while the sampling handler passes a signal on to the program's.
    #[cfg_attr(portable, allow(dead_code))]
    pub passing_on: LocalWord,
    /// Stands in for the thread's record until a mark, label or gate needs one.
    pub(super) record: Cell<&'static Record>,
    /// The lowest address of the thread's stack known to be readable, and the stack's end.
    pub stack: [LocalWord; 2],
    #[cfg_attr(portable, allow(dead_code))]
    pub cpu: Progress,
    pub(super) tid: LocalWord,
    name: Wide,
    name_uses: LocalWord,
    random: LocalWord,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            heap: Counters::new(),
            own: LocalWord::new(0),
            is_ours: LocalWord::new(0),
            private: LocalWord::new(0),
            last_allocation: LocalWord::new(0),
            passing_on: LocalWord::new(0),
            record: Cell::new(&record::NONE),
            stack: [LocalWord::new(0), LocalWord::new(0)],
            cpu: Progress::new(),
            tid: LocalWord::new(0),
            name: Wide::new(),
            name_uses: LocalWord::new(0),
            random: LocalWord::new(0),
        }
    };
}

impl Local {
    #[inline(always)]
    pub fn get() -> &'static Self {
        // SAFETY: the value has no destructor, so it lives as long as the thread. Neither it nor
        // any field that can be borrowed from it is `Sync`, so no reference can leave the thread.
        LOCAL.with(|local| unsafe { &*std::ptr::from_ref(local) })
    }

    #[inline]
    pub fn does_own_work(&self) -> bool {
        self.own.get() != 0
    }

    #[inline]
    pub fn tid(&self) -> u32 {
        if self.tid.get() == 0 {
            self.tid.set(os::thread_id().into());
        }
        self.tid.get() as u32
    }

    /// The kernel's name for the thread. Threads name themselves early and seldom again, so it
    /// is read anew often at first, and then now and again.
    pub fn name(&self) -> ThreadName {
        let uses = self.name_uses.add(1);
        if uses.is_power_of_two() || uses.is_multiple_of(64) {
            self.name.set(ThreadName::current(self.tid()).0);
        }
        ThreadName(self.name.get())
    }

    /// wyrand.
    #[inline]
    pub fn random(&self) -> u64 {
        if self.random.get() == 0 {
            self.random
                .set(clock::ticks().rotate_left(32) ^ u64::from(self.tid()));
        }
        let state = self.random.add(0xa076_1d64_78bd_642f);
        let product = u128::from(state) * u128::from(state ^ 0xe703_7ed1_a0b4_28db);
        (product >> 64) as u64 ^ product as u64
    }

    /// Uniform above 0, up to 1.
    pub fn random_fraction(&self) -> f64 {
        ((self.random() >> 11) + 1) as f64 / (1u64 << 53) as f64
    }
}

/// What other threads may read of a [`Local`].
pub(super) struct SharedLocal {
    heap: *const Counters,
    own: *const LocalWord,
}

// SAFETY: both pointers are to words that are atomics inside, and only their own thread writes them.
unsafe impl Send for SharedLocal {}

impl Local {
    pub(super) fn shared(&self) -> SharedLocal {
        SharedLocal {
            heap: &self.heap,
            own: &self.own,
        }
    }
}

impl SharedLocal {
    /// The thread's allocations and bytes, without those of the profiler's work.
    ///
    /// # Safety
    /// The thread must not have exited.
    pub(super) unsafe fn allocations(&self) -> (u64, u64) {
        // SAFETY: they live as long as the thread.
        let (heap, own) = unsafe { (&*self.heap, &*self.own) };
        // Read before and after, as the work may begin or end meanwhile.
        let counts = (heap.allocs.get(), heap.bytes.get());
        match own.get() {
            0 => (
                counts.0.min(heap.allocs.get()),
                counts.1.min(heap.bytes.get()),
            ),
            _ => (heap.allocs_before_own.get(), heap.bytes_before_own.get()),
        }
    }
}

/// Up to 15 bytes, padded with zeros.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ThreadName(pub u128);

impl ThreadName {
    pub fn new(name: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes
            .iter_mut()
            .zip(name)
            .for_each(|(to, from)| *to = *from);
        Self(u128::from_le_bytes(bytes))
    }

    /// The calling thread's, whose id is `tid`. The first thread is `main`, as it is to Rust.
    pub fn current(tid: u32) -> Self {
        match os::is_main_thread(tid) {
            true => Self::new(b"main"),
            false => Self::new(&os::thread_name()),
        }
    }

    pub fn of(tid: u32) -> Self {
        match os::is_main_thread(tid) {
            true => Self::new(b"main"),
            false => Self::new(&crate::sys::tasks::name_of(tid)),
        }
    }

    /// The kernel may have cut the name in the middle of a character.
    pub fn text_of(bytes: &[u8; 16]) -> &str {
        let name = bytes.split(|&it| it == 0).next().unwrap_or_default();
        name.utf8_chunks().next().map_or("", |it| it.valid())
    }
}

/// Compiles only while the choice of `Which` is not ambiguous, that is, while the field is not `Sync`.
const _: fn(&Local) = |local| {
    trait NotSync<Which> {
        fn check(&self) {}
    }
    impl<T> NotSync<()> for T {}
    impl<T: Sync> NotSync<u8> for T {}
    NotSync::check(&local.heap.allocs);
    NotSync::check(&local.cpu.samples);
    NotSync::check(&local.stack);
};
