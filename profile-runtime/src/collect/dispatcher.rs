//! Drains the queue, and dispatches each event to the subscribers that it concerns.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use profiled_spec::Kind;

use super::aggregator::Update;
use super::sources::cpu_clocks::Clocks;
use super::sources::waits::{Ledger, Wait};
use super::sources::watcher::Watcher;
use super::stack::Stacks;
use super::subscriber::Subscribers;
use crate::capture::event::{Context, Event, Waitable, What};
use crate::capture::queue::{LOST, QUEUE};
use crate::mark::{counts, edges, slots};
use crate::sys::clock::{self, Moment};
use crate::sys::rss_bytes;

/// How late a release may be reported, after the wait that it ended.
const RELEASE_LAG: Duration = Duration::from_millis(50);
/// Reading the resident size costs more than a sample does.
const RSS_EVERY_NS: u64 = 20_000_000;

#[derive(Default)]
pub struct Dispatcher {
    pub subscribers: Subscribers,
    pub stacks: Stacks,
    pub clocks: Clocks,
    ledger: Ledger,
    slots: slots::Known,
    rss_bytes: u64,
    rss_read_ns: u64,
}

/// `Some` while `wall` is collected. Taken before the dispatcher.
pub static WATCHER: Mutex<Option<Watcher>> = Mutex::new(None);

pub fn get() -> MutexGuard<'static, Dispatcher> {
    static DISPATCHER: LazyLock<Mutex<Dispatcher>> = LazyLock::new(Mutex::default);
    DISPATCHER.lock()
}

/// The dispatcher, with all that has happened so far dispatched.
pub fn synced() -> MutexGuard<'static, Dispatcher> {
    let mut dispatcher = get();
    dispatcher.drain(true);
    dispatcher
}

/// Looks at the threads that are due for `wall`, or at `all`.
pub fn look_at_threads(all: bool) {
    let mut watcher = WATCHER.lock();
    let Some((stretches, gone)) = watcher.as_mut().map(|it| it.look(all)) else {
        return;
    };
    let mut dispatcher = get();
    // The CPU samples so far give their stacks to the running time before them, and not to this.
    dispatcher.drain_queue(Moment::now());
    for stretch in &stretches {
        let Context { tid, gates, .. } = stretch.sight.context;
        dispatcher
            .subscribers
            .update_covering(tid, gates, &Update::Elapsed(stretch));
    }
    for tid in gone {
        dispatcher
            .subscribers
            .update_all(&Update::ThreadGone { tid });
    }
}

impl Dispatcher {
    /// Without `all`, what is cheaper or more exact to collect later is left.
    pub fn drain(&mut self, all: bool) {
        let now = Moment::now();
        if self.subscribers.0.iter_mut().any(|it| it.heap().is_some())
            && (all || self.rss_bytes == 0 || now.ns - self.rss_read_ns > RSS_EVERY_NS)
        {
            (self.rss_bytes, self.rss_read_ns) = (rss_bytes().unwrap_or(0), now.ns);
        }
        self.drain_queue(now);
        let subscribers = &mut self.subscribers;
        let due = if all {
            u64::MAX
        } else {
            now.ticks.saturating_sub(clock::to_ticks(RELEASE_LAG))
        };
        self.ledger.settle(due, |wait, holders| {
            let update = Update::Contended { wait, holders };
            subscribers.update_covering(wait.context.tid, wait.context.gates, &update);
        });
        counts::collect(all, &mut |tid, slot, sums| {
            let (slot, sums) = (self.slots.get(slot), &sums);
            subscribers.update_covering(
                tid,
                slot.gates,
                &Update::Calls {
                    mark: slot.mark,
                    sums,
                },
            );
        });
        edges::drain(now.ticks, |tid, name, entries| {
            subscribers.update_all(&Update::Edges {
                tid,
                name,
                entries,
                now,
            });
        });
        let lost = LOST.swap(0, Relaxed);
        for subscriber in &mut subscribers.0 {
            subscriber.note_memory(clock::now_ns(), self.rss_bytes, all);
            subscriber.lose(lost);
        }
        subscribers.update_all(&Update::Drained);
    }

    fn drain_queue(&mut self, now: Moment) {
        QUEUE.drain(|entry| {
            if let Some(event) = Event::decode(entry) {
                self.dispatch(&event, now);
            }
        });
    }

    fn dispatch(&mut self, event: &Event<'_>, now: Moment) {
        let Event {
            what,
            ticks,
            ref context,
            walk,
        } = *event;
        let (subscribers, Context { tid, gates, .. }) = (&mut self.subscribers, *context);
        match what {
            What::Armed { cpu_ns, spawn_site } => self.clocks.arm(tid, cpu_ns, spawn_site),
            What::Cpu {
                cpu_ns,
                period_ns,
                engine,
            } => {
                let stack = &self.stacks.intern(context, walk);
                let latest = (ticks, stack.clone());
                let weight = self.clocks.sample(tid, cpu_ns, period_ns, engine, latest);
                let update = Update::CpuSample {
                    context,
                    ticks,
                    now,
                    stack,
                    weight,
                    period_ns,
                };
                subscribers.update_covering(tid, gates, &update);
            }
            What::Exited { cpu_ns } => {
                if let Some(balance) = self.clocks.exit(tid, cpu_ns) {
                    subscribers.update_covering(tid, gates, &Update::CpuBalance(balance));
                }
            }
            What::Allocated { id, size, objects } => {
                let stack = &self.stacks.intern(context, walk);
                subscribers.update_all(&Update::Allocated {
                    context,
                    id,
                    stack,
                    size,
                    objects,
                });
                let covering = subscribers
                    .0
                    .iter_mut()
                    .filter(|it| it.coverage.covers(tid, gates));
                covering.for_each(|it| it.note_memory(now.ns_at(ticks), self.rss_bytes, false));
            }
            What::Freed { id } => subscribers.update_all(&Update::Freed { id }),
            What::Opened { gate, ticks } => {
                let all = subscribers.0.iter_mut().map(|it| &mut it.coverage);
                let owners = all.filter(|it| it.config.scope.gates() == gate);
                owners.for_each(|it| it.waits_since = it.waits_since.max(ticks));
            }
            What::Released { on } => {
                self.ledger
                    .released(tid, on, ticks, self.stacks.intern(context, walk));
            }
            What::Waited {
                ticks: length,
                on,
                waitable,
                waits,
            } => {
                let wait = Wait {
                    context: *context,
                    start: ticks.saturating_sub(length),
                    end: ticks,
                    on,
                    waitable,
                    scale: waits.into(),
                    stack: self.stacks.intern(context, walk),
                };
                subscribers.update_covering(tid, gates, &Update::Waited(&wait, now));
                let mut configs = subscribers.0.iter().map(|it| &it.coverage.config);
                if waitable != Waitable::NoLock && configs.any(|it| it.has(Kind::Lock)) {
                    self.ledger.waited(wait);
                }
            }
        }
    }
}
