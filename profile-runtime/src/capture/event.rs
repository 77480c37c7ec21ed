//! What capture reports, and how it is laid out in the queue.
//!
//! Sending runs in signal handlers and hooks: it never allocates, locks or waits.

use super::queue::QUEUE;
use super::unwind::Walk;
use crate::sys::word::{join, split};
use crate::thread_state::gate::{self, Gates};
use crate::thread_state::local::{Local, ThreadName};
use crate::thread_state::record::Record;

/// What took a CPU sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// The thread's CPU timer, on its own.
    Timer,
    /// A perf event, which sees user mode only.
    Perf,
    /// The timer beside a perf event, on a tick that found the thread in the kernel.
    KernelTick,
    /// A timer that is not the thread's own: each sample stands for one period.
    Counted,
}

/// What kind of address a thread waits on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waitable {
    /// A futex that all waiters of a lock or condvar share, as in std.
    SharedFutex,
    /// A futex that is the waiter's own, as in `parking_lot`.
    OwnFutex,
    /// A futex with the value of std's parked thread. Rarely, readers of an `RwLock` wait on the
    /// same value, and are then all woken at once.
    Parked,
    /// A pthread mutex or rwlock.
    Lock,
    /// A pthread condvar, barrier, semaphore or join.
    NoLock,
}

/// `cpu_ns` is a reading of the thread's CPU clock; `ticks` are those of [`crate::sys::clock::ticks`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum What {
    /// Sampling of the thread begins. `spawn_site` tells where it was spawned, if that was seen.
    Armed {
        cpu_ns: u64,
        spawn_site: u64,
    },
    Cpu {
        cpu_ns: u64,
        period_ns: u64,
        engine: Engine,
    },
    Exited {
        cpu_ns: u64,
    },
    /// A sampled allocation, which stands for `objects` like it.
    Allocated {
        id: u64,
        size: u64,
        objects: f64,
    },
    Freed {
        id: u64,
    },
    /// A wait that has just ended, and stands for `waits` like it.
    Waited {
        ticks: u64,
        on: u64,
        waitable: Waitable,
        waits: f32,
    },
    /// Precedes a wait that began before a gate last opened, at `ticks`.
    Opened {
        gate: Gates,
        ticks: u64,
    },
    /// A waiter was let go.
    Released {
        on: u64,
    },
}

/// Whose event it is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Context {
    pub tid: u32,
    pub thread: ThreadName,
    pub mark: u32,
    pub labels: u32,
    pub gates: Gates,
}

impl Context {
    pub fn current(local: &Local) -> Self {
        Self::new(local.tid(), local.name(), local.adopted_record())
    }

    pub fn of(tid: u32, thread: ThreadName) -> Self {
        Self::new(tid, thread, crate::thread_state::record_of(tid))
    }

    /// Its gates as they are now, given that its thread has not run.
    pub fn gates_now(&self) -> Gates {
        gate::open_with(self.gates, Gates::MAX)
    }

    pub(super) fn new(tid: u32, thread: ThreadName, record: &Record) -> Self {
        Self {
            tid,
            thread,
            mark: record.mark.get() as u32,
            labels: record.labels.get() as u32,
            gates: gate::open_for(record, Gates::MAX),
        }
    }
}

pub struct Event<'a> {
    pub what: What,
    pub ticks: u64,
    pub context: Context,
    pub walk: Walk<'a>,
}

/// The tag of a free. Frees are half of the heap's events, so each is sent as a single word.
const FREED: u8 = 4;
const ENGINES: [Engine; 4] = [
    Engine::Timer,
    Engine::Perf,
    Engine::KernelTick,
    Engine::Counted,
];
pub(super) const WAITABLES: [Waitable; 5] = [
    Waitable::SharedFutex,
    Waitable::OwnFutex,
    Waitable::Parked,
    Waitable::Lock,
    Waitable::NoLock,
];

impl What {
    fn encode(self) -> (u8, [u64; 3]) {
        match self {
            Self::Armed { cpu_ns, spawn_site } => (0, [cpu_ns, spawn_site, 0]),
            Self::Cpu {
                cpu_ns,
                period_ns,
                engine,
            } => (1, [cpu_ns, period_ns, engine as u64]),
            Self::Exited { cpu_ns } => (2, [cpu_ns, 0, 0]),
            Self::Allocated { id, size, objects } => (3, [id, size, objects.to_bits()]),
            Self::Freed { id } => (FREED, [id, 0, 0]),
            Self::Waited {
                ticks,
                on,
                waitable,
                waits,
            } => (
                5,
                [ticks, on, u64::from(waits.to_bits()) << 8 | waitable as u64],
            ),
            Self::Opened { gate, ticks } => (7, [split(gate)[0], split(gate)[1], ticks]),
            Self::Released { on } => (6, [on, 0, 0]),
        }
    }

    fn decode(tag: u8, [a, b, c]: [u64; 3]) -> Option<Self> {
        Some(match tag {
            0 => Self::Armed {
                cpu_ns: a,
                spawn_site: b,
            },
            1 => Self::Cpu {
                cpu_ns: a,
                period_ns: b,
                engine: *ENGINES.get(c as usize)?,
            },
            2 => Self::Exited { cpu_ns: a },
            3 => Self::Allocated {
                id: a,
                size: b,
                objects: f64::from_bits(c),
            },
            5 => Self::Waited {
                ticks: a,
                on: b,
                waitable: *WAITABLES.get(usize::from(c as u8))?,
                waits: f32::from_bits((c >> 8) as u32),
            },
            6 => Self::Released { on: a },
            7 => Self::Opened {
                gate: join(a, b),
                ticks: c,
            },
            _ => return None,
        })
    }
}

impl<'a> Event<'a> {
    /// An event with no stack, time or context but its thread.
    pub(super) fn bare(what: What, tid: u32) -> Self {
        let context = Context {
            tid,
            ..Context::default()
        };
        Self {
            what,
            ticks: 0,
            context,
            walk: Walk::NONE,
        }
    }

    /// Whether the queue had room.
    pub(super) fn send(&self) -> bool {
        let (tag, [a, b, c]) = self.what.encode();
        if tag == FREED {
            return QUEUE.push(&[a], &[]);
        }
        let Self { context, walk, .. } = self;
        let ([name_0, name_1], [gates_0, gates_1]) =
            (split(context.thread.0), split(context.gates));
        let flags = u64::from(walk.complete) << 8 | u64::from(tag);
        let head = [
            u64::from(walk.generation) << 32 | flags,
            a,
            b,
            c,
            self.ticks,
            context.tid.into(),
            u64::from(context.mark) << 32 | u64::from(context.labels),
            name_0,
            name_1,
            gates_0,
            gates_1,
        ];
        QUEUE.push(&head, walk.frames)
    }

    pub fn decode(entry: &'a [u64]) -> Option<Self> {
        if let [id] = *entry {
            return Some(Self::bare(What::Freed { id }, 0));
        }
        let (head, frames) = entry.split_first_chunk()?;
        let [
            flags,
            a,
            b,
            c,
            ticks,
            tid,
            tags,
            name_0,
            name_1,
            gates_0,
            gates_1,
        ] = *head;
        Some(Self {
            what: What::decode(flags as u8, [a, b, c])?,
            ticks,
            context: Context {
                tid: tid as u32,
                thread: ThreadName(join(name_0, name_1)),
                mark: (tags >> 32) as u32,
                labels: tags as u32,
                gates: join(gates_0, gates_1),
            },
            walk: Walk {
                frames,
                complete: flags >> 8 & 1 == 1,
                generation: (flags >> 32) as u32,
            },
        })
    }
}

/// Sends an event with the stack of the function that called the one this is inlined into.
#[inline(always)]
pub(super) fn send_from_caller(local: &Local, what: What, ticks: u64) -> bool {
    super::unwind::from_caller(local, |walk| send(local, what, ticks, walk))
}

/// Sends an event of the calling thread, and says whether there was room.
#[inline(always)]
pub(super) fn send(local: &Local, what: What, ticks: u64, walk: Walk<'_>) -> bool {
    let context = Context::current(local);
    Event {
        what,
        ticks,
        context,
        walk,
    }
    .send()
}
