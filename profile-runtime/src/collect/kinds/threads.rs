//! `threads`: every thread's state and stack at one moment, and every suspended marked future.

use std::sync::Arc;
use std::time::Duration;

use crate::capture::event::Context;
use crate::capture::unwind::{self, Activity, Sleepers};
use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::rows::{Detail, Row, Rows};
use crate::collect::sources::watcher::Sight;
use crate::collect::stack::{Stack, UNSAMPLED};
use crate::collect::{
    config::{CollectorConfig, Scope},
    demand::Demand,
    snapshot::Snapshot,
};
use crate::sys::clock;
use crate::thread_state::local::{Local, ThreadName};
use crate::{mark, thread_state};

/// How long a running thread is given to be sampled, or to fall asleep.
const MAX_ATTEMPTS: u32 = 100;
const STEP: Duration = Duration::from_millis(2);

/// It has nothing to sum: [`dump`] makes its rows.
#[derive(Default)]
pub struct Threads;

impl Aggregator for Threads {
    fn demand(&self, _: &CollectorConfig) -> Demand {
        Demand {
            marks: mark::mode::PENDING,
            ..Demand::default()
        }
    }

    fn update(&mut self, _: &Coverage, _: &Update<'_>) {}

    fn report(&mut self, _: &Coverage, _: bool, _: &mut Snapshot) {}
}

/// `sampled` gives the stack of a thread's latest CPU sample, if that came after the given ticks.
#[inline(never)]
pub fn dump(scope: Scope, sampled: &mut dyn FnMut(u32, u64) -> Option<Arc<Stack>>) -> Rows {
    let (mut rows, mut sleepers, local) = (Vec::new(), Sleepers::default(), Local::get());
    let mut add = |stack, detail| {
        rows.push(Row {
            stack,
            detail,
            values: [1.0, 0.0, 0.0, 0.0, 0.0],
        })
    };
    thread_state::wait_until_listed();
    let contexts = thread_state::program_threads()
        .into_iter()
        .map(|tid| Context::of(tid, ThreadName::of(tid)));
    // The calls of a function have all ended by the time that its recording does.
    let covered = |it: &Context| scope.gates() != 0 || scope.covers(it.tid, 0);
    let (caller, mut left): (Vec<_>, Vec<_>) = contexts
        .filter(covered)
        .partition(|it| it.tid == local.tid());
    for context in caller {
        add(
            unwind::from_caller(local, |walk| Stack::new(&context, walk)),
            Detail::Thread(context.tid, Activity::Running),
        );
    }

    // A signal of our own could interrupt a system call; a CPU sample never does.
    let began = clock::ticks();
    for attempt in 0..=MAX_ATTEMPTS {
        left.retain(|context| {
            let Some(cpu_ns) = clock::thread_cpu_ns(context.tid) else {
                return false;
            };
            let sight = Sight::take(&mut sleepers, *context, cpu_ns, |walk| {
                Stack::new(context, walk)
            });
            let sampled = || sampled(context.tid, began);
            let given_up = || (attempt == MAX_ATTEMPTS).then(|| Stack::named(context, UNSAMPLED));
            let stack = sight.stack.or_else(sampled).or_else(given_up);
            stack
                .map(|it| add(it, Detail::Thread(context.tid, sight.activity)))
                .is_none()
        });
        if left.is_empty() {
            break;
        }
        std::thread::sleep(STEP);
    }

    let ago = |ticks| clock::to_ns(clock::ticks().saturating_sub(ticks));
    for (future, start) in mark::resumable::futures() {
        let context = Context {
            mark: future.mark.get() as u32,
            labels: future.labels.get() as u32,
            ..Context::default()
        };
        let detail = Detail::Future(ago(start), ago(future.last_run.get()));
        add(Stack::named(&context, mark::name(context.mark)), detail);
    }
    Rows {
        samples: rows.len() as u64,
        rows,
    }
}
