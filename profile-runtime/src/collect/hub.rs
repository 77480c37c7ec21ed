//! Drains the queue and deals each event to the taps that it concerns.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use super::calls::Calls;
use super::cpu::Clocks;
use super::rows::Detail;
use super::share::Share;
use super::stack::Stacks;
use super::waits::{Ledger, TELLING_FRAMES, Wait};
use super::wall::Watcher;
use crate::capture::event::{Context, Event, Waitable, What};
use crate::capture::queue::{LOST, QUEUE};
use crate::capture::unwind::Walk;
use crate::lock;
use crate::sys::clock::{self, Moment};
use crate::sys::os::rss_bytes;

/// How late a release may be reported, after the wait that it ended.
const RELEASE_LAG: Duration = Duration::from_millis(50);
/// Reading the resident size costs more than a sample does.
const RSS_EVERY_NS: u64 = 20_000_000;

#[derive(Default)]
pub struct Hub {
    pub shares: Vec<Share>,
    pub stacks: Stacks,
    pub clocks: Clocks,
    ledger: Ledger,
    calls: Calls,
    /// The resident size, and when it was read.
    rss: (u64, u64),
}

static HUB: LazyLock<Mutex<Hub>> = LazyLock::new(Mutex::default);
/// `Some` while `wall` is collected. Taken before the hub.
pub static WATCHER: Mutex<Option<Watcher>> = Mutex::new(None);

pub fn get() -> MutexGuard<'static, Hub> {
    lock(&HUB)
}

/// The hub, with all that has happened so far dealt out.
pub fn synced() -> MutexGuard<'static, Hub> {
    crate::capture::cpu::flush();
    let mut hub = get();
    hub.drain(true);
    hub
}

/// Looks at the threads that are due for `wall`, or at `all`.
pub fn look_at_threads(all: bool) {
    let mut watcher = lock(&WATCHER);
    let Some((stretches, gone)) = watcher.as_mut().map(|it| it.look(all)) else {
        return;
    };
    let mut hub = get();
    // CPU samples so far pay for the running time that came before them, and not for this.
    hub.drain_queue(Moment::now());
    for share in &mut hub.shares {
        let (paused, scope) = (share.paused, share.wants.scope);
        if let Some(wall) = &mut share.wall {
            let covered = |context: &Context| !paused && scope.covers(context.tid, context.gates);
            stretches
                .iter()
                .filter(|it| covered(&it.sight.context))
                .for_each(|it| wall.add(it));
            gone.iter().for_each(|&tid| wall.exited(tid));
        }
    }
}

impl Hub {
    pub fn share(&mut self, id: u64) -> &mut Share {
        self.shares
            .iter_mut()
            .find(|it| it.id == id)
            .expect("a tap has a share until it is dropped")
    }

    /// Without `all`, what is cheaper or more exact to collect later is left.
    pub fn drain(&mut self, all: bool) {
        let now = Moment::now();
        if self.shares.iter().any(|it| it.heap.is_some())
            && (all || now.ns - self.rss.1 > RSS_EVERY_NS)
        {
            self.rss = (rss_bytes().unwrap_or(0), now.ns);
        }
        self.drain_queue(now);
        let lag = clock::to_ticks(RELEASE_LAG);
        self.ledger.settle(
            if all {
                u64::MAX
            } else {
                now.ticks.saturating_sub(lag)
            },
            &mut self.shares,
        );
        self.calls.count(all, &mut self.shares);
        self.calls.trace(now, &mut self.shares);
        let lost = LOST.swap(0, Relaxed);
        for share in &mut self.shares {
            share.note_memory(clock::now_ns(), self.rss.0, all);
            if lost != 0 {
                share.lost(lost);
            }
            share.trace.iter_mut().for_each(|it| it.flush());
        }
        if self.stacks.has_grown() {
            self.stacks.forget_unused();
        }
    }

    fn drain_queue(&mut self, now: Moment) {
        QUEUE.drain(|entry| {
            Event::decode(entry)
                .into_iter()
                .for_each(|it| self.deal(&it, now))
        });
    }

    fn deal(&mut self, event: &Event<'_>, now: Moment) {
        let Event {
            what,
            ticks,
            ref context,
            walk,
        } = *event;
        let takers = self.shares.iter_mut().filter(|it| it.takes(context));
        match what {
            What::Armed { cpu_ns, spawn_site } => self.clocks.arm(context.tid, cpu_ns, spawn_site),
            What::Cpu {
                cpu_ns,
                period_ns,
                engine,
            } => {
                let stack = self.stacks.intern(context, walk);
                let weight = self.clocks.sample(
                    context.tid,
                    cpu_ns,
                    period_ns,
                    engine,
                    (ticks, stack.clone()),
                );
                takers.for_each(|it| it.cpu_sample(context, ticks, now, &stack, weight, period_ns));
            }
            What::Exited { cpu_ns } => {
                if let Some(balance) = self.clocks.exit(context.tid, cpu_ns) {
                    takers
                        .filter_map(|it| it.cpu.as_mut())
                        .for_each(|it| it.exit(balance));
                }
            }
            What::Allocated { id, size, objects } => {
                let stack = self.stacks.intern(context, walk);
                for share in &mut self.shares {
                    if let Some(heap) = &mut share.heap
                        && share.wants.scope.covers(context.tid, context.gates)
                    {
                        heap.allocated(id, &stack, size, objects, !share.paused);
                        share.note_memory(now.ns_at(ticks), self.rss.0, false);
                    }
                }
            }
            What::Freed { id } => {
                self.shares
                    .iter_mut()
                    .filter_map(|it| it.heap.as_mut())
                    .for_each(|it| it.freed(id));
            }
            What::Opened { gate, ticks } => {
                let owners = self
                    .shares
                    .iter_mut()
                    .filter(|it| it.wants.scope.gates() == gate);
                owners.for_each(|it| it.waits_since = it.waits_since.max(ticks));
            }
            What::Released { on } => {
                self.ledger
                    .released(context.tid, on, ticks, self.stacks.intern(context, walk));
            }
            What::Waited {
                ticks: length,
                on,
                waitable,
                waits,
            } => {
                let (start, scale) = (ticks.saturating_sub(length), waits.into());
                let wait = Wait {
                    context: *context,
                    start,
                    end: ticks,
                    on,
                    waitable,
                    scale,
                };
                let stack = self.stacks.intern(context, walk);
                takers.for_each(|it| it.waited(&wait, now, &stack));
                if waitable != Waitable::NoLock && self.shares.iter().any(|it| it.lock.is_some()) {
                    let frames = &walk.frames[..walk.frames.len().min(TELLING_FRAMES)];
                    let innermost = Walk { frames, ..walk };
                    let waiter = match waitable {
                        Waitable::Lock => Detail::None,
                        // Hardly ever a lock's waiter, so not worth a second stack.
                        Waitable::Parked => Detail::Waiter(stack),
                        _ => Detail::Waiter(self.stacks.intern(&Context::default(), innermost)),
                    };
                    self.ledger.waited(wait, waiter);
                }
            }
        }
    }

    /// Frees all that was kept for taps, of which there are none left.
    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
