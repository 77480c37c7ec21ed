//! The pool of workbenches.

include!(concat!(env!("OUT_DIR"), "/workbench.rs"));

struct MustNotAllocateDuringUnwind;
struct CacheNative<T>(Option<T>);

impl<T> CacheNative<T> {
    fn new_in() -> Self {
        Self(None)
    }
}

/// One processor, so that all threads want the same workbench first.
mod libc {
    pub const _SC_NPROCESSORS_ONLN: i32 = 0;

    pub unsafe fn sched_getcpu() -> i32 {
        0
    }

    pub unsafe fn sysconf(_: i32) -> i64 {
        1
    }
}

/// Two threads unwind while `chore` runs. No workbench may be used by two threads at once.
fn race(prepare: fn(), chore: fn()) {
    crate::explore(2, move || {
        _ = (&*PLACES, &*COUNT, &*SHORT, &*CODE, &*BELL);
        prepare();
        let unwind = || with(|bench| bench.tools.frames[0] += 1).is_some();
        let threads = [(); 2].map(|()| loom::thread::spawn(unwind));
        chore();
        let done = threads
            .into_iter()
            .filter_map(|it| it.join().unwrap().then_some(()))
            .count();

        assert!(done == 2 || SHORT.load(Relaxed));
        assert!(places().all(Place::try_take));
        let uses = places().map(|it| unsafe { (*it.bench.get()).tools.frames[0] });
        assert_eq!(uses.sum::<u64>(), done as u64);
    });
}

#[test]
fn while_the_first_are_made() {
    race(|| {}, || publish(Code { edition: 1 }));
}

#[test]
fn while_new_tables_are_published() {
    race(
        || publish(Code { edition: 1 }),
        || publish(Code { edition: 2 }),
    );
}

#[test]
fn while_more_are_added() {
    let one_left = || {
        publish(Code { edition: 1 });
        assert!(places().next().unwrap().try_take());
        SHORT.store(true, Relaxed);
    };
    race(one_left, || {
        add_if_short();
        // It may have taken back what a thread that found none had just noted.
        SHORT.store(true, Relaxed);
        places().next().unwrap().taken.store(false, Release);
    });
}
