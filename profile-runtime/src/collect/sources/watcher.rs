//! Watches threads that run and threads that sleep, for `wall`.
//!
//! Each thread is looked at from outside, and the time between two looks is shared between what
//! they found. A sleeping thread's stack comes from `/proc`. No thread is ever signalled for this.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::capture::event::Context;
use crate::capture::hooks::thread_start::STARTS_SEEN;
use crate::capture::unwind::{Activity, Sleepers, Walk};
use crate::collect::stack::{Stack, Stacks};
use crate::sys::clock;
use crate::thread_state;
use crate::thread_state::local::{self, ThreadName};

/// A thread that stays asleep is looked at less often: after this part of its sleep so far.
const BACK_OFF: u64 = 8;
const LONGEST_GAP_NS: u64 = 100_000_000;
const LIST_THREADS_EVERY_NS: u64 = 250_000_000;

/// What one look found.
#[derive(Clone)]
pub struct Sight {
    pub context: Context,
    pub activity: Activity,
    /// `None` for a running thread.
    pub stack: Option<Arc<Stack>>,
}

impl Sight {
    /// `cpu_ns` is the thread's CPU clock just before.
    pub fn take(
        sleepers: &mut Sleepers,
        context: Context,
        cpu_ns: u64,
        mut intern: impl FnMut(Walk<'_>) -> Arc<Stack>,
    ) -> Self {
        let mut stack = None;
        let (activity, stack) = match sleepers
            .look(context.tid, &mut |walk| stack = Some(intern(walk)))
        {
            // If it ran meanwhile, the walk may have gone astray.
            Ok(activity) => {
                let is_sound = |stack: &Arc<Stack>| {
                    stack.head.root.is_none() || clock::thread_cpu_ns(context.tid) == Some(cpu_ns)
                };
                stack
                    .filter(is_sound)
                    .map_or((Activity::Running, None), |it| (activity, Some(it)))
            }
            Err(_) if clock::thread_cpu_ns(context.tid) != Some(cpu_ns) => {
                (Activity::Running, None)
            }
            Err(_) => (
                Activity::Unknown,
                Some(Stack::named(&context, "[unreadable: no access to /proc]")),
            ),
        };
        Self {
            context,
            activity,
            stack,
        }
    }
}

/// Elapsed time to charge.
pub struct Stretch {
    pub sight: Sight,
    pub ns: u64,
    /// Whether it counts as a sample.
    pub is_look: bool,
}

#[derive(Default)]
struct Thread {
    looked_ns: u64,
    cpu_ns: u64,
    /// When its CPU clock was last seen to have moved.
    moved_ns: u64,
    name: ThreadName,
    names_read: u32,
    last: Option<Sight>,
}

#[derive(Default)]
pub struct Watcher {
    threads: FxHashMap<u32, Thread>,
    stacks: Stacks,
    looked_ns: u64,
    listed_ns: u64,
    starts: u64,
}

impl Watcher {
    /// Looks at the threads that are due, or at `all`. Also returns those that have exited.
    pub fn look(&mut self, all: bool) -> (Vec<Stretch>, Vec<u32>) {
        let (now, starts) = (clock::now_ns(), STARTS_SEEN.load(Relaxed));
        let before = if self.looked_ns == 0 {
            now
        } else {
            self.looked_ns
        };
        if all || starts != self.starts || now - self.listed_ns > LIST_THREADS_EVERY_NS {
            (self.listed_ns, self.starts) = (now, starts);
            for tid in thread_state::program_threads() {
                self.threads.entry(tid).or_insert(Thread {
                    looked_ns: before,
                    ..Thread::default()
                });
            }
        }
        self.looked_ns = now;
        let (mut stretches, mut gone, mut sleepers) = (Vec::new(), Vec::new(), Sleepers::default());
        self.threads.retain(|&tid, thread| {
            let gap = ((thread.looked_ns - thread.moved_ns) / BACK_OFF).min(LONGEST_GAP_NS);
            let is_due = all || thread.last.is_none() || now >= thread.looked_ns + gap;
            let lives =
                !is_due || thread.look(tid, &mut sleepers, &mut self.stacks, &mut stretches);
            gone.extend((!lives).then_some(tid));
            lives
        });
        (stretches, gone)
    }
}

impl Thread {
    /// Whether the thread still lives.
    fn look(
        &mut self,
        tid: u32,
        sleepers: &mut Sleepers,
        stacks: &mut Stacks,
        into: &mut Vec<Stretch>,
    ) -> bool {
        let now = clock::now_ns();
        let elapsed = now - std::mem::replace(&mut self.looked_ns, now);
        let Some(cpu_ns) = clock::thread_cpu_ns(tid).filter(|_| !thread_state::is_own_thread(tid))
        else {
            into.extend(self.last.take().map(|sight| Stretch {
                sight,
                ns: elapsed / 2,
                is_look: false,
            }));
            return false;
        };
        let ran = cpu_ns.wrapping_sub(std::mem::replace(&mut self.cpu_ns, cpu_ns));
        let was_running = self.last.as_ref().is_none_or(|it| it.stack.is_none());
        if ran != 0 || was_running {
            self.moved_ns = now;
            self.names_read += 1;
            if self.names_read.is_power_of_two() || self.names_read.is_multiple_of(256) {
                self.name = ThreadName::of(tid);
            }
        }
        let sight = match &self.last {
            Some(last) if ran == 0 && !was_running => {
                let gates = last.context.gates_now();
                Sight {
                    context: Context {
                        gates,
                        ..last.context
                    },
                    ..last.clone()
                }
            }
            Some(_) if ran >= elapsed - elapsed / 50 => Sight {
                context: Context::of(tid, self.name),
                activity: Activity::Running,
                stack: None,
            },
            _ => {
                let context = Context::of(tid, self.name);
                Sight::take(sleepers, context, cpu_ns, |walk| {
                    stacks.intern(&context, walk)
                })
            }
        };
        let earlier = self.last.replace(sight.clone());
        // A new thread was born, on average, half way to its first look.
        into.extend(earlier.map(|sight| Stretch {
            sight,
            ns: elapsed / 2,
            is_look: false,
        }));
        into.push(Stretch {
            sight,
            ns: elapsed - elapsed / 2,
            is_look: true,
        });
        true
    }
}

/// The time until the next look: uneven, so as not to fall in step with the program, and longer
/// where looking would take over a fifth of a core.
pub fn pause(period: Duration, look_took: Duration) -> Duration {
    period
        .mul_f64(0.5 + local::Local::get().random_fraction())
        .max(look_took * 4)
}
