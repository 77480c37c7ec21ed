//! Gets a sample's thread, mark, labels and gates through `pprof`, which keeps only its stack.
//!
//! Each distinct [`Context`] has a number. The handler spells that in binary, by calling through one
//! of two functions for each digit, and the digits are read back off the sampled stack.
//!
//! [`number_of`] and [`call_under`] run in the signal handler: they only use atomics.

use std::cell::UnsafeCell;
use std::hash::BuildHasher;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};

use crate::capture::event::Context;
use crate::capture::unwind;

const DIGITS: usize = 12;
const NUMBERS: usize = 1 << DIGITS;
/// Between the digits and the interrupted code are our handler and the system's trampoline.
const SIGNAL_FRAMES: usize = 2;

struct Table {
    busy: AtomicBool,
    contexts: UnsafeCell<[Option<Context>; NUMBERS]>,
}

// SAFETY: `contexts` is only touched by the thread that set `busy`.
unsafe impl Sync for Table {}

static TABLE: Table = Table {
    busy: AtomicBool::new(false),
    contexts: UnsafeCell::new([None; NUMBERS]),
};
static USED: AtomicUsize = AtomicUsize::new(0);

/// `None` if another thread is at the table, and stays there.
fn try_at_table<R>(work: impl FnOnce(&mut [Option<Context>; NUMBERS]) -> R) -> Option<R> {
    (0..1000).find(|_| !TABLE.busy.swap(true, Acquire))?;
    // SAFETY: this thread has set `busy`.
    let result = work(unsafe { &mut *TABLE.contexts.get() });
    TABLE.busy.store(false, Release);
    Some(result)
}

fn at_table<R>(mut work: impl FnMut(&mut [Option<Context>; NUMBERS]) -> R) -> R {
    loop {
        match try_at_table(&mut work) {
            Some(result) => return result,
            None => std::thread::yield_now(),
        }
    }
}

/// `None` if the table is busy or full.
pub fn number_of(context: &Context) -> Option<usize> {
    let key = (context.tid, context.mark, context.labels, context.gates);
    let first = rustc_hash::FxBuildHasher.hash_one(key) as usize % NUMBERS;
    try_at_table(|contexts| {
        let mut numbers = (first..first + 64).map(|it| it % NUMBERS);
        let number = numbers.find(|&it| contexts[it].is_none_or(|it| it == *context))?;
        USED.fetch_add(contexts[number].replace(*context).is_none().into(), Relaxed);
        Some(number)
    })?
}

pub fn is_filling_up() -> bool {
    USED.load(Relaxed) > NUMBERS / 2
}

/// While nothing samples.
pub fn forget_all() {
    at_table(|contexts| contexts.fill(None));
    USED.store(0, Relaxed);
}

/// Calls `work` under a frame for each digit of `number`, the highest digit innermost.
#[inline(always)]
pub fn call_under(number: usize, work: &mut dyn FnMut()) {
    next_digit(number | NUMBERS, work);
}

/// `rest` has a 1 above the digits that are left.
#[inline(always)]
fn next_digit(rest: usize, work: &mut dyn FnMut()) {
    let next = match rest {
        1 => last,
        _ if rest & 1 == 0 => digit::<0>,
        _ => digit::<1>,
    };
    black_box(next)(rest >> 1, work);
}

/// It has one call, which is no tail call, and can't be merged with the other digit.
fn digit<const VALUE: u8>(rest: usize, work: &mut dyn FnMut()) {
    next_digit(rest, work);
    black_box(VALUE);
}

fn last(_rest: usize, work: &mut dyn FnMut()) {
    work();
}

/// Knows the return address in each digit's function.
pub struct Reader([u64; 2]);

impl Reader {
    /// Spells two numbers that differ in every digit, and sees where their stacks first differ.
    pub fn new() -> Option<Self> {
        let [zeros, ones] = [0, NUMBERS - 1].map(stack_under);
        let differing = zeros.into_iter().zip(ones).find(|(zero, one)| zero != one);
        differing.map(|it| Self(it.into()))
    }

    /// Splits a sampled stack into its context and the interrupted frames.
    pub fn read<'a>(&self, addresses: &'a [u64]) -> Option<(Context, &'a [u64])> {
        let first = addresses.iter().position(|it| self.0.contains(it))?;
        let (digits, rest) = addresses[first..].split_at_checked(DIGITS)?;
        let number = digits.iter().try_fold(0, |number, address| {
            Some(number << 1 | self.0.iter().position(|it| it == address)?)
        })?;
        let context = at_table(|contexts| contexts[number])?;
        Some((context, rest.get(SIGNAL_FRAMES..).unwrap_or_default()))
    }
}

#[inline(never)]
fn stack_under(number: usize) -> Vec<u64> {
    let mut stack = Vec::new();
    call_under(number, &mut || {
        unwind::trace(|address, _| {
            stack.push(address);
            true
        });
    });
    stack
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_context_is_read_back_off_the_stack() {
        let reader = Reader::new().unwrap();
        for tid in 1..200 {
            let context = Context {
                tid,
                labels: 7 * tid,
                ..Context::default()
            };
            let stack = stack_under(number_of(&context).unwrap());
            assert!(reader.read(&stack).unwrap().0 == context);
        }
    }
}
