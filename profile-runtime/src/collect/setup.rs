//! Readies the process for a subscription, and finds what it will have to do without.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use profiled_spec::Kind;

use super::config::CollectorConfig;
use super::demand::Demand;
use crate::capture::allocator::{self, Reach};
use crate::capture::{self, cpu, heap, hooks};
use crate::mark::mode;
use crate::sys::clock;
use crate::sys::descriptor::Descriptor;

pub const ADD_WRAPPER: &str = "Rust's allocations can't be seen; declare the allocator as \
    `#[global_allocator] static A: profiled::Alloc<T> = profiled::Alloc::new(T);`, where T is your \
    own allocator or std::alloc::System";

/// Readies what every collector needs. Starts no thread and installs no handler.
pub fn prepare() {
    fn forget_in_child() {
        capture::exit::forget_in_child();
        heap::forget_in_child();
        hooks::waits::record(None);
        mode::set(0);
    }
    crate::thread_state::ON_EXIT.get_or_init(|| {
        clock::calibrate();
        crate::sys::fork::watch(forget_in_child);
        crate::sys::modules::stay_loaded();
        profiled_symbols::OPENER.get_or_init(|| |path, map| map(Descriptor::reading(path)?.get()?));
        |local| {
            heap::publish_counts(local);
            crate::mark::thread_exits();
            cpu::thread_exits(local);
        }
    });
    capture::follow_loader();
}

/// What a subscription has to do without.
#[derive(Default)]
pub struct Shortfalls {
    pub warnings: Vec<String>,
    /// The kinds that can see nothing, each with the reason.
    pub blind: Vec<(Kind, String)>,
}

/// Installs the hooks that `demand` needs and `config` allows, and notes each that is
/// missing. If it samples the CPU, says whether threads are seen as they start.
pub fn install_hooks(
    config: &CollectorConfig,
    demand: Demand,
    shortfalls: &mut Shortfalls,
) -> Option<bool> {
    static HAS_WARNED_OF_THREADS: AtomicBool = AtomicBool::new(false);
    let why = if config.hooks {
        "this program has no imports to redirect, as it is linked statically"
    } else {
        "hooks are off"
    };
    let sees_starts =
        (demand.hz.is_some() && config.hooks).then(|| hooks::thread_start::install().is_ok());
    if sees_starts == Some(false) && !HAS_WARNED_OF_THREADS.swap(true, Relaxed) {
        shortfalls.warnings.push(format!(
            "short-lived threads will show as [unsampled]: {why}"
        ));
    }
    if demand.min_wait.is_some()
        && !(config.hooks && hooks::waits::install().is_ok())
        && (config.has(Kind::Lock) || config.has(Kind::Block))
    {
        shortfalls
            .warnings
            .push(format!("lock and block can see no waits: {why}"));
        shortfalls
            .blind
            .extend([Kind::Lock, Kind::Block].map(|it| (it, why.into())));
    }
    sees_starts
}

/// Reaches the allocator, once it is watched. The warning is for a recording that asks for memory.
pub fn reach_allocator(config: &CollectorConfig, demand: Demand) -> Option<String> {
    let is_unseen = demand.heap_rate().is_some() && allocator::reach(config.hooks) == Reach::Unseen;
    (is_unseen && (config.has(Kind::Mem) || config.has(Kind::Memstats))).then(|| ADD_WRAPPER.into())
}

/// What can break while a subscription runs, and is broken now.
pub fn faults(samples_cpu: bool) -> impl Iterator<Item = String> {
    let signal = samples_cpu.then(cpu::lost_signal).flatten().map(|signal| {
        format!("the program has taken {signal} for itself, so CPU time may show as [unsampled]")
    });
    let proc = (cfg!(target_os = "linux") && !Path::new("/proc/self").exists())
        .then(|| "/proc is missing, so threads and resident memory may go unseen; mount it".into());
    signal.into_iter().chain(proc)
}
