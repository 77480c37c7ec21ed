//! Gives each thread a record, lists them, and takes back what a thread holds when it exits.
//!
//! Records are never freed. An exited thread's goes to the next new thread, so there are as many
//! as there have been threads at one time.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::local::{Local, SharedLocal};
use super::own::own_work;
use super::record::{NONE, Record};
use crate::lock;
use crate::sys::{in_forked_child, modules, os};

/// Called on a thread that exits, while it still has its record.
pub static ON_EXIT: OnceLock<fn(&Local)> = OnceLock::new();

/// Called on a thread that has just got its record.
pub static ON_RECORD: OnceLock<fn(&Local)> = OnceLock::new();

struct Records {
    /// By thread.
    live: FxHashMap<u32, (&'static Record, SharedLocal)>,
    free: Vec<&'static Record>,
}

static RECORDS: Mutex<Records> = Mutex::new(Records {
    live: HashMap::with_hasher(FxBuildHasher),
    free: Vec::new(),
});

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
            records.live.insert(self.tid(), (record, self.shared()));
            drop(records);
            tidy_up_at_exit();
            ON_RECORD.get().inspect(|it| it(self));
        }
        self.record.set(record);
        record
    }
}

fn retire(local: &Local) {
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
pub fn record_of(tid: u32) -> &'static Record {
    lock(&RECORDS).live.get(&tid).map_or(&NONE, |it| it.0)
}

/// The allocations and bytes that the program has made on a live thread that has a record.
pub fn allocations_of(tid: u32) -> Option<(u64, u64)> {
    // SAFETY: a thread leaves the list before it exits, and can't while the list is locked.
    lock(&RECORDS)
        .live
        .get(&tid)
        .map(|it| unsafe { it.1.allocations() })
}

/// Has the calling thread hand back what it holds when it exits. That happens after Rust's
/// thread-local destructors, so what they do is still recorded.
pub fn tidy_up_at_exit() {
    extern "C" fn exiting(_: *mut c_void) {
        if !in_forked_child() {
            let _own = own_work();
            ON_EXIT.get().inspect(|it| it(Local::get()));
            retire(Local::get());
        }
    }
    modules::stay_loaded();
    os::at_thread_exit(exiting);
    #[cfg(all(portable, unix))]
    crate::sys::thread_key::thread_is_known(false);
}

/// In a daemon, where the calling thread has a new id and is the only one.
pub(super) fn forget_others() {
    let (local, mut records) = (Local::get(), lock(&RECORDS));
    local.tid.set(0);
    records.live.clear();
    let record = local.adopted_record();
    if !std::ptr::eq(record, &NONE) {
        record.tid.set(local.tid().into());
        records.live.insert(local.tid(), (record, local.shared()));
    }
}
