//! `wall`: elapsed time by stack. A running thread's time goes to its next CPU sample.

use std::sync::Arc;

use profiled_spec::Kind;
use rustc_hash::FxHashMap;

use crate::capture::event::Context;
use crate::capture::unwind::Activity;
use crate::collect::aggregator::{Aggregator, Coverage, Update};
use crate::collect::rows::{Detail, Table};
use crate::collect::sources::watcher::Stretch;
use crate::collect::stack::{Stack, UNSAMPLED};
use crate::collect::{config::CollectorConfig, demand::Demand, snapshot::Snapshot};

/// Running time that has no stack yet.
struct Owed {
    count: f64,
    ns: f64,
    /// Where it goes if no further sample comes.
    stack: Arc<Stack>,
}

#[derive(Default)]
pub struct Wall {
    table: Table,
    running: FxHashMap<u32, Owed>,
}

impl Owed {
    fn pay(&mut self, table: &mut Table) {
        let (count, ns) = (
            std::mem::take(&mut self.count),
            std::mem::take(&mut self.ns),
        );
        if ns != 0.0 {
            table.add(&self.stack, Detail::State(Activity::Running), count, ns);
        }
    }
}

impl Wall {
    fn add(&mut self, Stretch { sight, ns, is_look }: &Stretch) {
        let (count, ns) = (f64::from(u8::from(*is_look)), *ns as f64);
        self.table.samples += u64::from(*is_look);
        match &sight.stack {
            Some(stack) => self
                .table
                .add(stack, Detail::State(sight.activity), count, ns),
            None => {
                let owed = self.owed(&sight.context);
                (owed.count, owed.ns) = (owed.count + count, owed.ns + ns);
            }
        }
    }

    fn owed(&mut self, context: &Context) -> &mut Owed {
        let unsampled = || Stack::named(context, UNSAMPLED);
        self.running.entry(context.tid).or_insert_with(|| Owed {
            count: 0.0,
            ns: 0.0,
            stack: unsampled(),
        })
    }
}

impl Aggregator for Wall {
    fn demand(&self, config: &CollectorConfig) -> Demand {
        Demand {
            hz: Some(config.hz),
            wall_hz: Some(config.hz),
            ..Demand::default()
        }
    }

    fn update(&mut self, _: &Coverage, update: &Update<'_>) {
        match *update {
            Update::Elapsed(stretch) => self.add(stretch),
            Update::CpuSample { context, stack, .. } => {
                if let Some(owed) = self.running.get_mut(&context.tid) {
                    owed.stack = stack.clone();
                    owed.pay(&mut self.table);
                }
            }
            Update::ThreadGone { tid } => {
                if let Some(mut owed) = self.running.remove(&tid) {
                    owed.pay(&mut self.table);
                }
            }
            _ => {}
        }
    }

    fn report(&mut self, _: &Coverage, cut: bool, snapshot: &mut Snapshot) {
        self.running
            .values_mut()
            .for_each(|owed| owed.pay(&mut self.table));
        snapshot.kinds.push((Kind::Wall, self.table.rows(cut)));
    }
}
