//! Workloads of marks, labels and the recordings that functions own. `PROFILED` gives the spec.

mod calls;
mod futures;
mod labels;
mod owners;
mod timing;

#[profiled::profiled(env)]
fn main() {
    programs::scenarios!(
        calls::exited_threads,
        calls::names,
        calls::allocations,
        calls::panics,
        calls::idle_marks,
        timing::durations,
        timing::rare_calls,
        timing::rare_sleep,
        timing::recursion,
        futures::elapsed_and_busy,
        futures::cancelled,
        futures::returned,
        futures::migrating,
        futures::sizes,
        labels::tenants,
        labels::overlapping,
        labels::unwrapped,
        labels::inlined,
        owners::hot_function,
        owners::statement_in_a_loop,
        owners::only_during_calls,
        owners::own_thread,
        owners::own_polls,
        owners::runtime_spec,
        owners::waits_across_calls,
    );
}
