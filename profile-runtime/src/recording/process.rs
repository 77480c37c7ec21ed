//! Readies the process for recordings: its hooks, our heap, and whether our work gets threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use profiled_spec::{Kind, Plan};

use crate::capture::allocator::{self, Reach};
use crate::capture::hooks;
use crate::collect;
use crate::sys::tasks;
use crate::thread_state::worker;

/// Whether the program can't see our signal handlers.
pub(super) static HIDES_HANDLERS: AtomicBool = AtomicBool::new(false);

pub(super) fn prepare(plans: &[&Plan]) {
    collect::prepare();
    let allows_hooks = plans.iter().any(|it| it.hooks);
    let is_hooked = allows_hooks && hooks::process::install().is_ok();
    HIDES_HANDLERS.fetch_or(is_hooked, Relaxed);
    let is_apart = allocator::reach(allows_hooks) == Reach::Apart;
    if plans.iter().any(|it| needs_threads(it)) {
        worker::use_threads();
    } else if is_hooked && is_apart && tasks::all().len() == 1 {
        worker::stay_single_threaded();
    }
}

/// Whether it has work to do while the program sleeps.
fn needs_threads(plan: &Plan) -> bool {
    let has_schedule = plan.every.or(plan.duration).is_some() || !plan.delay.is_zero();
    let watches = plan.mem_limit.is_some() || plan.signal.is_some();
    let needs_thread = |kind: &Kind| plan.has(*kind) && kind.info().needs_thread;
    has_schedule || watches || Kind::ALL.iter().any(needs_thread)
}
