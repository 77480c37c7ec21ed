//! The chunks of traced calls.

use super::*;

/// Each thread's edges must arrive once, in order and under its own id, though chunks are reused.
fn race(preemptions: usize, writers: u32, edges: u64) {
    crate::explore(preemptions, move || {
        _ = (&*CHUNKS, &*FULL);
        let write = move |tid| {
            crate::thread_state::local::TID.with(|it| it.set(tid));
            (1..=edges).for_each(|ticks| assert!(begin(tid, ticks)));
            close_chunk();
        };
        let threads: Vec<_> = (1..=writers)
            .map(|tid| loom::thread::spawn(move || write(tid)))
            .collect();
        let mut seen = vec![Vec::new(); writers as usize];
        let mut take = |tid: u32, name: ThreadName, entries: Entries<'_>| {
            for entry in entries {
                let Entry::Edge { slot, ticks, .. } = entry else {
                    panic!("a task that nobody wrote")
                };
                assert_eq!((slot, name.0), (tid, tid.into()));
                seen[tid as usize - 1].push(ticks);
            }
        };
        drain(0, &mut take);
        drain(0, &mut take);
        threads.into_iter().for_each(|it| it.join().unwrap());
        drain(0, &mut take);

        assert!(
            seen.iter().all(|it| it.iter().copied().eq(1..=edges)),
            "{seen:?}"
        );
        assert_eq!((FULL.load(Relaxed), lock(&CHUNKS).in_use.len()), (0, 0));
    });
}

#[test]
fn one_thread_fills_several_chunks() {
    race(3, 1, 5);
}

#[test]
fn one_thread_takes_over_the_chunk_of_another() {
    race(2, 2, 1);
}
