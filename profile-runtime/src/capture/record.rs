//! The part of a thread's state that other threads read.
//!
//! Records are never freed. An exited thread's goes to the next new thread, so there are as many
//! as there have been threads at one time.

use std::collections::HashMap;
use std::sync::Mutex;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::local::{self, Local};
use super::word::{Wide, Word};
use super::{in_forked_child, own_work};
use crate::lock;
use crate::mark::stats::Table;

/// Written by its thread alone.
#[repr(align(128))]
pub struct Record {
    pub tid: Word,
    /// The innermost active mark, or 0.
    pub mark: Word,
    /// The set of labels in force, or 0.
    pub labels: Word,
    /// The gates that the thread is inside.
    pub within: Wide,
    pub stats: Table,
}

/// What threads without a record read. Nobody writes to it.
pub(super) static NONE: Record = Record::new();

struct Records {
    /// By thread.
    live: FxHashMap<u32, &'static Record>,
    free: Vec<&'static Record>,
}

static RECORDS: Mutex<Records> = Mutex::new(Records {
    live: HashMap::with_hasher(FxBuildHasher),
    free: Vec::new(),
});

impl Record {
    const fn new() -> Self {
        Self {
            tid: Word::new(0),
            mark: Word::new(0),
            labels: Word::new(0),
            within: Wide::new(),
            stats: Table::new(),
        }
    }
}

impl Local {
    /// The thread's record, made on first use.
    #[inline(always)]
    pub fn record(&self) -> &'static Record {
        match self.record.get() {
            none if std::ptr::eq(none, &NONE) => self.adopt_record(),
            record => record,
        }
    }

    /// The same where it has been made, and otherwise one that holds nothing.
    #[inline(always)]
    pub fn adopted_record(&self) -> &'static Record {
        self.record.get()
    }

    #[cold]
    fn adopt_record(&self) -> &'static Record {
        let _own = own_work();
        let mut records = (!in_forked_child()).then(|| lock(&RECORDS));
        let used = records.as_mut().and_then(|it| it.free.pop());
        let record = used.unwrap_or_else(|| Box::leak(Box::new(Record::new())));
        record.tid.set(self.tid().into());
        if let Some(mut records) = records {
            records.live.insert(self.tid(), record);
            drop(records);
            local::tidy_up_at_exit();
        }
        self.record.set(record);
        record
    }
}

pub(super) fn retire(local: &Local) {
    let record = local.record.replace(&NONE);
    if std::ptr::eq(record, &NONE) {
        return;
    }
    let mut records = lock(&RECORDS);
    records.live.remove(&local.tid());
    record.mark.set(0);
    record.labels.set(0);
    record.within.set(0);
    records.free.push(record);
}

/// The record of a live thread, if it has one.
pub fn of(tid: u32) -> &'static Record {
    lock(&RECORDS).live.get(&tid).unwrap_or(&&NONE)
}

/// Those of all live threads.
pub fn all() -> Vec<&'static Record> {
    lock(&RECORDS).live.values().copied().collect()
}
