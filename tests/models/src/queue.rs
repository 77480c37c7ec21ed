//! The event queue.

use super::*;

/// Each writer pushes its entries while the reader drains. What was accepted must arrive once,
/// whole and in its writer's order, and leave the queue empty and clean.
fn race<const WORDS: usize>(writers: u64, entries: u64) {
    crate::explore(2, move || {
        let (queue, _) = (std::sync::Arc::new(Queue::<WORDS>::new()), &*LOST);
        let spawn = |writer| {
            let queue = queue.clone();
            let accepted = move |number: &u64| queue.push(&[writer], &[*number]);
            loom::thread::spawn(move || (1..=entries).filter(accepted).collect::<Vec<_>>())
        };
        let threads: Vec<_> = (1..=writers).map(spawn).collect();
        let shared = queue.clone();
        let read = move |mut seen: Vec<Vec<u64>>| {
            shared.drain(|entry| match *entry {
                [writer, number] => seen[writer as usize - 1].push(number),
                _ => panic!("a torn entry: {entry:?}"),
            });
            seen
        };
        // On a thread that starts last: loom misses a race with a load that comes before the writers'.
        let (read_early, nothing) = (read.clone(), vec![Vec::new(); writers as usize]);
        let reader = loom::thread::spawn(move || read_early(nothing));
        let accepted: Vec<_> = threads.into_iter().map(|it| it.join().unwrap()).collect();
        let seen = read(reader.join().unwrap());

        assert_eq!(seen, accepted);
        assert_eq!(
            accepted.concat().len() as u64 + LOST.load(Relaxed),
            writers * entries
        );
        assert_eq!(queue.backlog(), 0);
        assert!(queue.words.iter().all(|it| it.load(Relaxed) == 0));
    });
}

#[test]
fn two_writers_with_room_for_both() {
    race::<8>(2, 1);
}

#[test]
fn two_writers_with_room_for_one() {
    race::<4>(2, 1);
}

#[test]
fn one_writer_that_wraps_around() {
    race::<8>(1, 3);
}
