//! One file for each kind that is collected, behind [`Aggregator`].

mod block;
pub mod cpu;
pub mod heap;
mod lock;
pub mod threads;
mod time;
pub mod trace;
mod wall;

use profiled_spec::Kind;

use super::aggregator::Aggregator;

type Constructor = fn() -> Box<dyn Aggregator>;

/// `None` for a kind that has no sums of its own.
const fn constructor(kind: Kind) -> Option<Constructor> {
    Some(match kind {
        Kind::Cpu => boxed::<cpu::Cpu>,
        Kind::Mem => boxed::<heap::Heap>,
        Kind::Lock => boxed::<lock::Lock>,
        Kind::Block => boxed::<block::Block>,
        Kind::Wall => boxed::<wall::Wall>,
        Kind::Threads => boxed::<threads::Threads>,
        Kind::Time => boxed::<time::Time>,
        Kind::Trace | Kind::Memstats | Kind::Report | Kind::Web | Kind::Push => return None,
        _ => panic!("a new kind needs its line in `constructor`"),
    })
}

// `Kind` is open to additions, so the compiler can't check the match until it runs it.
const _: () = {
    let mut kinds = Kind::ALL;
    while let [kind, rest @ ..] = kinds {
        constructor(*kind);
        kinds = rest;
    }
};

fn boxed<T: Aggregator + Default>() -> Box<dyn Aggregator> {
    Box::<T>::default()
}

/// The aggregators of `kinds`. `sink` takes the timeline, if `trace` is among them.
pub fn aggregators(kinds: &[Kind], sink: Option<trace::Sink>) -> Vec<Box<dyn Aggregator>> {
    let has = |kind| kinds.contains(&kind);
    // `memstats` and `trace` take their figures from the sums of `mem`.
    let is_needed =
        |&kind: &Kind| has(kind) || kind == Kind::Mem && (has(Kind::Memstats) || has(Kind::Trace));
    let needed = Kind::ALL.iter().copied().filter(is_needed);
    let mut all: Vec<_> = needed.filter_map(constructor).map(|new| new()).collect();
    if let Some(sink) = sink.filter(|_| has(Kind::Trace)) {
        all.push(Box::new(trace::Trace::new(sink)));
    }
    all
}
