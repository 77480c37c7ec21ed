//! A number with one writer, which signal handlers and other threads may read.

use std::cell::Cell;
use std::marker::PhantomData;

use super::sync::atomic::{AtomicU64, Ordering::Relaxed};
use super::sync::const_init;

/// Costs what a plain `u64` costs: updates are a load and a store, never a locked instruction.
#[derive(Default)]
pub struct Word<Sharing = ()>(AtomicU64, PhantomData<Sharing>);

/// One that only its own thread may borrow, as it ends with that thread. It is not `Sync`.
pub type LocalWord = Word<Cell<()>>;

impl<Sharing> Word<Sharing> {
    const_init! {
        pub const fn new(value: u64) -> Self {
            Self(AtomicU64::new(value), PhantomData)
        }
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// Returns the old value.
    #[inline(always)]
    pub fn replace(&self, value: u64) -> u64 {
        let old = self.get();
        self.set(value);
        old
    }

    /// Unlike the rest, this is for a thread other than the writer.
    pub fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }

    /// Returns the new value.
    #[inline(always)]
    pub fn add(&self, amount: u64) -> u64 {
        let sum = self.get().wrapping_add(amount);
        self.set(sum);
        sum
    }

    #[inline(always)]
    pub fn sub(&self, amount: u64) {
        self.set(self.get().wrapping_sub(amount));
    }
}

/// Two words read as one number. A reader that races the writer may see one half change first.
#[derive(Default)]
pub struct Wide([Word; 2]);

impl Wide {
    const_init! {
        pub const fn new() -> Self {
            Self([Word::new(0), Word::new(0)])
        }
    }

    #[inline]
    pub fn get(&self) -> u128 {
        join(self.0[0].get(), self.0[1].get())
    }

    #[inline]
    pub fn set(&self, value: u128) {
        let [low, high] = split(value);
        self.0[0].set(low);
        self.0[1].set(high);
    }
}

#[inline]
pub fn split(value: u128) -> [u64; 2] {
    [value as u64, (value >> 64) as u64]
}

#[inline]
pub fn join(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}
