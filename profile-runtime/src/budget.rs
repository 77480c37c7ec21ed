//! Allocation budgets: `max_allocs` and `max_bytes`.

use std::cell::RefCell;
use std::fmt::Write;
use std::marker::PhantomData;
use std::panic::Location;

use profiled_format::{Origin, units};

use crate::capture::unwind::Walk;
use crate::collect;
use crate::mark::task::{Role, Watched};
use crate::sys::in_forked_child;
use crate::thread_state::local::Local;
use crate::thread_state::own_work;
use crate::thread_state::record::Record;

use crate::capture::heap::{AUDITOR, Auditor};

/// Stacks are taken of this many allocations within the budget, and as many beyond it.
const MAX_STACKS: u32 = 1000;
const STACKS_SHOWN: usize = 5;
const FRAMES_SHOWN: usize = 12;

#[derive(Clone, Copy, Default)]
struct Amount {
    allocs: u64,
    bytes: u64,
}

/// The most that one call may allocate.
pub struct Budget {
    max: Amount,
    site: &'static Location<'static>,
    /// While the budget is in force on a thread, this holds the outer budget's audit.
    audit: Option<Box<Audit>>,
}

struct Audit {
    max: Amount,
    /// While suspended, what was used. While in force, the thread's counters less that.
    used: Amount,
    stacks_within: u32,
    stacks_beyond: u32,
    culprits: Vec<Culprit>,
}

struct Culprit {
    frames: Vec<u64>,
    generation: u32,
    allocs: u64,
    bytes: u64,
}

thread_local!(static IN_FORCE: RefCell<Option<Box<Audit>>> = const { RefCell::new(None) });

impl Audit {
    /// Converts `used` from its suspended form to its form in force, or back.
    fn flipped(&self, local: &Local) -> Amount {
        Amount {
            allocs: local.heap.allocs.get().wrapping_sub(self.used.allocs),
            bytes: local.heap.bytes.get().wrapping_sub(self.used.bytes),
        }
    }

    fn is_exceeded_by(&self, used: Amount) -> bool {
        used.allocs > self.max.allocs || used.bytes > self.max.bytes
    }

    fn blame(&mut self, culprit: Culprit) {
        match self
            .culprits
            .iter_mut()
            .find(|it| it.frames == culprit.frames)
        {
            Some(known) => {
                (known.allocs, known.bytes) =
                    (known.allocs + culprit.allocs, known.bytes + culprit.bytes)
            }
            None => self.culprits.push(culprit),
        }
    }
}

fn with_audit<R: Default>(work: impl FnOnce(&mut Audit) -> R) -> R {
    let run =
        |audit: &RefCell<Option<Box<Audit>>>| audit.try_borrow_mut().ok()?.as_deref_mut().map(work);
    IN_FORCE.try_with(run).ok().flatten().unwrap_or_default()
}

/// Called inside each allocation under a budget.
fn wants_stack(local: &Local) -> bool {
    with_audit(|audit| {
        let taken = match audit.is_exceeded_by(audit.flipped(local)) {
            true => &mut audit.stacks_beyond,
            false => &mut audit.stacks_within,
        };
        *taken = taken.saturating_add(1);
        *taken <= MAX_STACKS
    })
}

fn keep_stack(bytes: u64, walk: Walk<'_>) {
    with_audit(|it| {
        it.blame(Culprit {
            frames: walk.frames.into(),
            generation: walk.generation,
            allocs: 1,
            bytes,
        })
    });
}

/// Checks its budget when dropped.
#[must_use]
pub struct Spending(Budget, PhantomData<*const ()>);

impl Budget {
    /// `None` is no limit.
    #[track_caller]
    pub fn new(max_allocs: Option<u64>, max_bytes: Option<u64>) -> Self {
        let [allocs, bytes] = [max_allocs, max_bytes].map(|it| it.unwrap_or(u64::MAX));
        Self {
            max: Amount { allocs, bytes },
            site: Location::caller(),
            audit: None,
        }
    }

    /// Holds the rest of the calling function to the budget.
    pub fn call(mut self) -> Spending {
        self.open();
        Spending(self, PhantomData)
    }

    /// Holds a future's polls to the budget.
    pub fn future<F: Future>(self, future: F) -> Watched<F, Self> {
        Watched::new(future, self)
    }

    fn open(&mut self) {
        let own = own_work();
        AUDITOR.get_or_init(|| Auditor {
            wants_stack,
            keep_stack,
        });
        if !in_forked_child()
            && let Err(why) = collect::count_allocations()
        {
            panic!(
                "the allocation budget at {} can't be checked: {why}",
                self.site
            );
        }
        let audit = Audit {
            max: self.max,
            used: Amount::default(),
            stacks_within: 0,
            stacks_beyond: 0,
            culprits: Vec::new(),
        };
        self.audit = Some(Box::new(audit));
        // Ending our own work rewinds the counters, so it must come before they are read.
        drop(own);
        self.enter();
    }

    fn flip(&mut self) {
        if let Some(audit) = &mut self.audit {
            audit.used = audit.flipped(Local::get());
        }
    }

    fn swap(&mut self) {
        let _own = own_work();
        _ = IN_FORCE.try_with(|in_force| {
            self.audit = in_force.replace(self.audit.take());
            Local::get().heap.audit(in_force.borrow().is_some());
        });
    }

    fn enter(&mut self) {
        self.flip();
        self.swap();
    }

    fn leave(&mut self) {
        self.swap();
        self.flip();
    }

    fn check(&mut self) {
        let _own = own_work();
        let Some(mut audit) = self.audit.take() else {
            return;
        };
        if audit.is_exceeded_by(audit.used) && !std::thread::panicking() {
            panic!("{}", self.failure_message(&mut audit));
        }
        with_audit(|outer| audit.culprits.into_iter().for_each(|it| outer.blame(it)));
    }

    fn failure_message(&self, audit: &mut Audit) -> String {
        let limits = ["max_allocs", "max_bytes"]
            .iter()
            .zip([self.max.allocs, self.max.bytes])
            .filter(|it| it.1 != u64::MAX);
        let limits: Vec<_> = limits
            .map(|(name, max)| format!("{name} = {max}"))
            .collect();
        let (Amount { allocs, bytes }, limits) = (audit.used, limits.join(", "));
        let mut text = format!(
            "over the allocation budget at {} ({limits}): {allocs} allocations, {bytes} bytes",
            self.site
        );
        let by_bytes = bytes > self.max.bytes;
        audit
            .culprits
            .sort_by_key(|it| std::cmp::Reverse(if by_bytes { it.bytes } else { it.allocs }));
        for culprit in audit.culprits.iter().take(STACKS_SHOWN) {
            _ = write!(
                text,
                "\n\n{} of them, {}, at:",
                culprit.allocs,
                units::bytes(culprit.bytes)
            );
            let walk = Walk {
                frames: &culprit.frames,
                complete: true,
                generation: culprit.generation,
            };
            // The standard library's layers could fill the list: keep the one that was called.
            let frames = collect::frames_of(walk);
            let caller = frames
                .iter()
                .position(|it| !Origin::is_std(&it.name, &it.file));
            let first = caller.unwrap_or(0).saturating_sub(1);
            for frame in frames[first..].iter().take(FRAMES_SHOWN) {
                _ = write!(text, "\n    {}", frame.name);
                if frame.line != 0 {
                    _ = write!(text, "  {}:{}", frame.file, frame.line);
                }
            }
        }
        text
    }
}

impl Drop for Spending {
    fn drop(&mut self) {
        self.0.leave();
        self.0.check();
    }
}

impl Role for Budget {
    fn begin(&mut self, _: &'static Record, _: bool) {
        self.open();
    }

    fn resume(&mut self, _: &'static Record) {
        self.enter();
    }

    fn suspend(&mut self, _: &'static Record, _: bool) {
        self.leave();
    }

    fn conclude(&mut self) {
        self.check();
    }
}
