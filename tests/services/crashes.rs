//! A crash loop: killed at a random moment, and restarted, again and again.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, thread};

use support::{Profile, SIGKILL};

use crate::service;

#[test]
fn a_few_kills() {
    crash_loop(14);
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_kills() {
    crash_loop(200);
}

fn crash_loop(kills: u32) {
    // Writes follow one another so closely that many kills land inside one.
    let program =
        service("heap:heap,trace:trace,checkpoint=2ms; cpu:cpu,every=10ms,keep=3,checkpoint=3ms");
    let perfetto = support::trace_query();
    let mut evidence = BTreeMap::new();
    let mut random = 0x2545_f491_4f6c_dd1d_u64;
    for kill in 1..=kills {
        let mut running = program.spawn();
        running.truth::<bool>("ready");
        running.file("heap");
        random = random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        thread::sleep(Duration::from_micros((random >> 33) % 200_000));
        running.signal(SIGKILL);
        let run = running.wait();

        let files = run.files();
        let drafts = files.iter().filter(|name| name.starts_with('.')).count();
        assert!(drafts <= 3, "{files:?}");
        for name in files
            .iter()
            .filter(|name| name.starts_with("heap") || name.starts_with("cpu"))
        {
            Profile::read(run.path(name));
        }
        if let Some(perfetto) = perfetto.as_ref().filter(|_| kills > 100 || kill % 5 == 0) {
            perfetto.number(run.path("trace"), "select count(*) from slice");
        }
        let kept: Vec<_> = (1..kill)
            .filter(|&earlier| earlier == 1 || earlier + 10 >= kill)
            .collect();
        for earlier in &kept {
            assert!(
                fs::read(run.path(format!("heap.prev.{earlier}"))).unwrap() == evidence[earlier]
            );
            assert!(run.path(format!("trace.prev.{earlier}")).exists());
        }
        assert_eq!(
            files
                .iter()
                .filter(|name| name.starts_with("heap.prev."))
                .count(),
            kept.len()
        );
        evidence.insert(kill, fs::read(run.path("heap")).unwrap());
    }
}
