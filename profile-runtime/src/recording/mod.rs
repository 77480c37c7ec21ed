//! Recordings, from a checked plan to the end of their files.
//!
//! A [`running::Running`] recording owns a subscription and its [`Sinks`], and steps through a schedule. It is
//! shared as a [`Live`] between its guard and the one [`writer`] thread.

mod calls;
mod cgroup;
mod cpu_budget;
mod daemon;
mod limit;
mod live;
mod memstats;
mod process;
mod running;
mod schedule;
mod sinks;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use profiled_spec::{Kind, Plan};

pub(crate) use calls::{Active, Calls};
pub(crate) use live::Live;
pub(crate) use running::Outcome;
use sinks::Sinks;

use crate::capture::{self, exit};
use crate::error::Errors;
use crate::sink::file::Stage;
use crate::sys::in_forked_child;
use crate::thread_state::apart;
use crate::{Error, say};

/// The period of `push` when the spec gives none.
const PUSH_PERIOD: Duration = Duration::from_secs(10);

/// Starts a recording for each plan. With `strict`, a file or port that can't be had starts
/// nothing; without, it is reported and left out. `calls` confines them to one function's calls.
pub(crate) fn start(
    plans: Vec<Plan>,
    calls: Option<&'static Calls>,
    strict: bool,
) -> Result<Vec<Arc<Live>>, Error> {
    if in_forked_child() && !plans.is_empty() {
        return Err(Error::new(
            "a forked child of a process that has recorded can't record; start recording after the fork",
        ));
    }
    let plans: Vec<_> = plans
        .into_iter()
        .filter_map(recordable)
        .flat_map(runnable)
        .collect();
    if plans.is_empty() {
        return Ok(Vec::new());
    }
    apart(|| process::prepare(&plans.iter().collect::<Vec<_>>()));
    daemon::watch();
    // A second `apart`, so that it uses the private heap that the first has set up.
    apart(|| start_all(plans, calls, strict)).map_err(crate::thread_state::handed_over)
}

fn start_all(
    plans: Vec<Plan>,
    calls: Option<&'static Calls>,
    strict: bool,
) -> Result<Vec<Arc<Live>>, Error> {
    let mut claimed = Vec::new();
    for plan in plans {
        let errors = Errors::default();
        let sinks = Sinks::claim(&plan, calls.and_then(Calls::owner), strict, &errors)?;
        claimed.push((plan, sinks, errors));
    }
    let mut started = Vec::new();
    for (plan, sinks, errors) in claimed {
        match launch(&plan, sinks, calls, errors) {
            Ok(live) => started.push(live),
            Err(error) if strict => {
                started.iter().for_each(|live| drop(finish(live)));
                return Err(error);
            }
            Err(error) => say::warn(format_args!("{error}")),
        }
    }
    Ok(started)
}

/// Starts `plans`, which last as long as the process, for the calls of the function at `path`.
pub(crate) fn start_for_function(plans: Vec<Plan>, path: String) -> Option<&'static Calls> {
    let calls = Calls::new(&plans, path)?;
    let recordings = start(plans, Some(calls), false)
        .inspect_err(|error| say::warn(format_args!("{error}")))
        .ok()?;
    // A failure has been printed, and there is no caller to return it to.
    let write_files = move || {
        recordings
            .iter()
            .for_each(|it| drop(it.flush(Stage::Finished)))
    };
    calls.write_files.get_or_init(|| Box::new(write_files));
    Some(calls)
}

/// Ends a recording, unless it has ended, and gives what it holds.
pub(crate) fn finish(live: &Arc<Live>) -> Outcome {
    let outcome = live.finish();
    writer::remove(live);
    outcome
}

fn launch(
    plan: &Plan,
    sinks: Sinks,
    calls: Option<&'static Calls>,
    errors: Errors,
) -> Result<Arc<Live>, Error> {
    if let Some(signal) = plan.signal
        && let Err(why) = exit::watch_for_files(signal)
    {
        let name = format!("{signal:?}").to_uppercase();
        errors.report(Error::new(format_args!("`signal={name}` is off: {why}")));
    }
    let live = Arc::new(Live::new(plan, calls, errors));
    live.run(sinks)?;
    writer::add(&live);
    Ok(live)
}

/// Without the kinds that this platform lacks. `None` if it had no others.
fn recordable(mut plan: Plan) -> Option<Plan> {
    let lacking = plan
        .kinds()
        .into_iter()
        .filter(|&kind| !capture::can_record(kind));
    let names: Vec<_> = lacking.map(|kind| format!("`{kind}`")).collect();
    if names.is_empty() {
        return Some(plan);
    }
    say::warn(format_args!(
        "skipping {}: {}",
        names.join(", "),
        capture::LINUX_ONLY
    ));
    plan.outputs
        .retain(|output| capture::can_record(output.kind));
    (!plan.outputs.is_empty()).then_some(plan)
}

/// `push` without periods becomes a recording of its own, so that it sends while the program runs
/// and the files still cover the whole run.
fn runnable(mut plan: Plan) -> Vec<Plan> {
    let whole_run = plan.every.is_none() && plan.duration.is_none();
    if !plan.has(Kind::Push) || (cfg!(feature = "push") && !whole_run) {
        return vec![plan];
    }
    let mut pushing = Plan {
        every: Some(PUSH_PERIOD),
        files: false,
        quiet: true,
        mem_limit: None,
        signal: None,
        ..plan.clone()
    };
    pushing
        .outputs
        .retain(|output| output.kind == Kind::Push || output.kind.is_profile());
    let has_other_use = plan.has(Kind::Report) || plan.mem_limit.is_some();
    plan.outputs.retain(|output| {
        output.kind != Kind::Push
            && (has_other_use || !(output.implied && output.kind.is_profile()))
    });
    let mut plans = vec![plan, pushing];
    if !cfg!(feature = "push") {
        say_lacking("push", "push");
        plans.pop();
    }
    plans.retain(|plan| !plan.outputs.is_empty());
    plans
}

fn say_lacking(what: &str, feature: &str) {
    say::warn(format_args!(
        "`{what}` is skipped: it needs the cargo feature `{feature}` of profiled"
    ));
}
