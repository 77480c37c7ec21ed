//! The pool of unwind contexts.

use super::*;

/// Two threads unwind while `chore` runs. No context may be used by two threads at once.
fn race(prepare: fn(), chore: fn()) {
    crate::explore(2, move || {
        _ = (&*SLOTS, &*COUNT, &*SHORT, &*CODE);
        prepare();
        let unwind = || with(|context| context.unwinder.uses += 1).is_some();
        let threads = [(); 2].map(|()| loom::thread::spawn(unwind));
        chore();
        let done = threads
            .into_iter()
            .filter_map(|it| it.join().unwrap().then_some(()))
            .count();

        assert!(done == 2 || SHORT.load(Relaxed));
        assert!(slots().all(Slot::try_take));
        let uses = slots().map(|it| unsafe { (*it.context.get()).unwinder.uses });
        assert_eq!(uses.sum::<usize>(), done);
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
        assert!(slots().next().unwrap().try_take());
        SHORT.store(true, Relaxed);
    };
    race(one_left, || {
        add_if_short();
        // It may have taken back what a thread that found none had just noted.
        SHORT.store(true, Relaxed);
        slots().next().unwrap().taken.store(false, Release);
    });
}
