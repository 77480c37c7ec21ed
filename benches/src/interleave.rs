//! Three ways to run programs so that a machine whose speed drifts treats them alike. Each gives one
//! [`Runs`] a program, in the order of the programs, and equal positions in them belong together.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use rustix::process::Signal;

use crate::process::{Figures, Process, Program};
use crate::stats::Series;

/// One program's figures, round by round.
#[derive(Default)]
pub struct Runs(pub Vec<Figures>);

impl Runs {
    /// One figure of every round. Panics if the program does not report it.
    pub fn of(&self, name: &str) -> Series {
        let figure = |figures: &Figures| {
            *figures
                .get(name)
                .unwrap_or_else(|| panic!("no figure {name} in {figures:?}"))
        };
        self.0.iter().map(figure).collect()
    }
}

/// Joins the rounds of `count` measurements.
pub fn joined<const N: usize>(
    count: usize,
    measure: impl Fn(usize) -> Result<[Runs; N]>,
) -> Result<[Runs; N]> {
    let mut all: [Runs; N] = std::array::from_fn(|_| Runs::default());
    for number in 0..count {
        for (all, runs) in all.iter_mut().zip(measure(number)?) {
            all.0.extend(runs.0);
        }
    }
    Ok(all)
}

/// Runs each program to its end once a round, in a new order each round.
pub fn rounds<const N: usize>(count: usize, programs: &[Program; N]) -> Result<[Runs; N]> {
    in_rotation(count, |index| programs[index].run())
}

/// Keeps the programs running, and has them do short blocks of work in turn: for differences of a
/// fraction of a nanosecond. Each round starts new processes, and so a new memory layout. A round's
/// figures are the trimmed means of its turns, with those that the process prints as it ends.
pub fn turns<const N: usize>(
    count: usize,
    turns: usize,
    programs: &[Program; N],
) -> Result<[Runs; N]> {
    together(count, programs, |processes| {
        for process in &mut *processes {
            process.give_turn();
            process.read()?; // The first turn only warms up.
        }
        let blocks: [Runs; N] = in_rotation(turns, |index| {
            processes[index].give_turn();
            processes[index].read()
        })?;
        Ok(blocks.map(|blocks| {
            let typical = |name: &String| (name.clone(), blocks.of(name).trimmed_mean());
            blocks.0[0].keys().map(typical).collect()
        }))
    })
}

/// Runs whole programs at once, but stopped in all except their own slices of time: for differences
/// of a fraction of a percent. Only their CPU times mean anything.
pub fn slices<const N: usize>(
    count: usize,
    slice: Duration,
    programs: &[Program; N],
) -> Result<[Runs; N]> {
    together(count, programs, |processes| {
        processes
            .iter()
            .try_for_each(|process| process.signal(Signal::STOP))?;
        let mut running: Vec<&Process> = processes.iter().collect();
        while !running.is_empty() {
            fastrand::shuffle(&mut running);
            for process in std::mem::take(&mut running) {
                process.signal(Signal::CONT)?;
                thread::sleep(slice);
                process.signal(Signal::STOP)?;
                if !process.has_ended()? {
                    running.push(process);
                }
            }
        }
        Ok(std::array::from_fn(|_| Figures::new()))
    })
}

/// Calls `measure` with every index below `N` once a round, in a new order each round.
pub fn in_rotation<const N: usize>(
    count: usize,
    mut measure: impl FnMut(usize) -> Result<Figures>,
) -> Result<[Runs; N]> {
    let mut runs: [Runs; N] = std::array::from_fn(|_| Runs::default());
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    for _ in 0..count {
        fastrand::shuffle(&mut order);
        for index in order {
            runs[index].0.push(measure(index)?);
        }
    }
    Ok(runs)
}

/// Each round starts all the programs, lets `drive` measure them, and waits for them to end.
fn together<const N: usize>(
    count: usize,
    programs: &[Program; N],
    drive: impl Fn(&mut [Process]) -> Result<[Figures; N]>,
) -> Result<[Runs; N]> {
    let mut runs: [Runs; N] = std::array::from_fn(|_| Runs::default());
    for _ in 0..count {
        let mut processes = programs
            .iter()
            .map(Program::start)
            .collect::<Result<Vec<_>>>()?;
        let measured = drive(&mut processes)?;
        for ((runs, process), mut figures) in runs.iter_mut().zip(processes).zip(measured) {
            figures.extend(process.finish()?);
            runs.0.push(figures);
        }
    }
    Ok(runs)
}
