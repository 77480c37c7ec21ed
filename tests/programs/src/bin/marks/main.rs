//! Workloads of marks, labels and the recordings that functions own. `PROFILED` gives the spec.

mod calls;
mod coroutines;
mod futures;
mod labels;
mod open;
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
        calls::frames,
        coroutines::out_of_order,
        coroutines::moving_call,
        open::open_call,
        open::open_elsewhere,
        open::open_futures,
        open::outlasting,
        open::joined_blocks,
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
        labels::many_values,
        labels::idle_labels,
        owners::hot_function,
        owners::statement_in_a_loop,
        owners::only_during_calls,
        owners::own_thread,
        owners::own_polls,
        owners::runtime_spec,
        owners::waits_across_calls,
    );
}
