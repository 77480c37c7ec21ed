//! Workloads for the CPU sampler. The argument after the scenario's name is the spec.

mod harm;
mod shares;
mod stacks;
mod unwinding;

fn main() {
    programs::sandbox::enter_if_asked();
    programs::scenarios!(
        harm::after_exec,
        harm::churn_recordings,
        harm::churn_threads,
        harm::errno,
        harm::exec,
        harm::fork,
        harm::own_sigprof,
        harm::own_sigurg,
        harm::panics,
        harm::stop_at_once,
        shares::brief_threads,
        shares::in_libc,
        shares::overlapping,
        shares::split,
        shares::system_time,
        shares::threads,
        stacks::bad_unwind_tables,
        stacks::deep,
        stacks::late_library,
        stacks::ordinary,
        stacks::own_stack,
        stacks::signal_stack,
        stacks::small_stack,
        unwinding::assembly,
        unwinding::big_frame,
        unwinding::generated,
        unwinding::hot_mark,
        unwinding::in_handler,
        unwinding::segments,
        unwinding::tail_call,
    );
}
