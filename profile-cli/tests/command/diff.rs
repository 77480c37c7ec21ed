//! `profiled diff`, on simulated runs whose truth is known.

use fastrand::Rng;
use profiled_format::{Builder, Profile, ValueType};

use crate::fixtures::cpu;
use crate::shell::Shell;

/// The mean samples of each function of a program: 20 seconds at 250 Hz, with a tail of small ones.
fn means(hot: f64) -> Vec<f64> {
    [1500.0 * hot, 1000.0, 500.0]
        .into_iter()
        .chain([80.0; 25])
        .collect()
}

/// A run in which each function's samples are Poisson: the noisiest that the test allows for.
fn run(means: &[f64], random: &mut Rng) -> Profile {
    let mut poisson = |mean: f64| {
        let arrivals = std::iter::successors(Some(0.0), |at| Some(at - (1.0 - random.f64()).ln()));
        arrivals.skip(1).take_while(|&at| at < mean).count() as i64
    };
    let stacks: Vec<String> = (0..means.len())
        .map(|n| format!("app::main|app::work_{n}"))
        .collect();
    cpu(&stacks
        .iter()
        .zip(means)
        .map(|(stack, &mean)| (&**stack, "main", poisson(mean)))
        .collect::<Vec<_>>())
}

fn gate(base: &Profile, new: &Profile, flags: &str) -> (i32, String) {
    let shell = Shell::new();
    shell.save("base", base);
    shell.save("new", new);
    let outcome = shell.run(&format!("diff base new --fail-above 10%{flags}"));
    (
        outcome.status,
        outcome.stdout.rsplit("\n\n").next().unwrap().to_owned(),
    )
}

/// A pair fails by chance at most once in 1,000, where comparing raw values would fail nearly all.
#[test]
fn equal_programs_pass() {
    let mut random = Rng::with_seed(1);
    for _ in 0..100 {
        let (status, verdict) = gate(
            &run(&means(1.0), &mut random),
            &run(&means(1.0), &mut random),
            "",
        );
        assert_eq!(status, 0, "{verdict}");
    }
}

/// The growth is 7.7 deviations, and 4 are needed: one pair in 1,000 or so would slip through.
#[test]
fn a_regression_of_30_percent_is_caught_and_named() {
    let mut random = Rng::with_seed(2);
    for _ in 0..20 {
        let (status, verdict) = gate(
            &run(&means(1.0), &mut random),
            &run(&means(1.3), &mut random),
            "",
        );
        assert_eq!(status, 1, "{verdict}");
        assert!(
            verdict
                .lines()
                .nth(1)
                .unwrap()
                .starts_with("  app::work_0: "),
            "{verdict}"
        );
    }
}

#[test]
fn only_growth_above_the_threshold_in_functions_that_matter_fails() {
    let program = |main, small| cpu(&[("main", "main", main), ("small", "main", small)]);
    let base = program(100_000, 100);
    assert_eq!(gate(&base, &program(108_000, 100), "").0, 0);
    assert_eq!(gate(&base, &program(112_000, 100), "").0, 1);
    assert_eq!(gate(&base, &program(50_000, 100), "").0, 0);
    assert_eq!(gate(&base, &program(100_000, 900), "").0, 0);
    assert_eq!(gate(&program(100_000, 0), &program(100_000, 2000), "").0, 1);
}

#[test]
fn normalizing_compares_shares() {
    let program = |a, b| cpu(&[("a", "main", a), ("b", "main", b)]);
    assert_eq!(gate(&program(3000, 3000), &program(6000, 6000), "").0, 1);
    assert_eq!(
        gate(&program(3000, 3000), &program(6000, 6000), " --normalize").0,
        0
    );
    assert_eq!(
        gate(&program(3000, 3000), &program(8000, 4000), " --normalize").0,
        1
    );
}

#[test]
fn too_few_samples_are_no_pass_but_hide_no_plain_regression() {
    let program = |samples| cpu(&[("main", "main", samples)]);
    let (status, verdict) = gate(&program(50), &program(60), "");
    assert_eq!(status, 3);
    assert!(
        verdict.starts_with("too few samples") && verdict.contains("10.0 times as many"),
        "{verdict}"
    );
    assert_eq!(gate(&program(0), &program(0), "").0, 3);
    assert_eq!(gate(&program(50), &program(200), "").0, 1);
}

#[test]
fn scaled_values_are_not_taken_for_samples() {
    let heap = |bytes: i64, rate| {
        let mut builder = Builder::new(&[("alloc_objects", "count"), ("alloc_space", "bytes")]);
        let stack = [builder.named_location("main")];
        builder.sample(&stack, &[bytes / 32, bytes], Builder::NO_LABELS);
        Profile {
            period_type: Some(ValueType::new("space", "bytes")),
            period: rate,
            ..builder.finish()
        }
    };
    for flags in ["", " --sample alloc_objects"] {
        assert_eq!(
            gate(
                &heap(10 << 20, 512 << 10),
                &heap(13 << 20, 512 << 10),
                flags
            )
            .0,
            3
        );
        assert_eq!(gate(&heap(10 << 20, 1), &heap(13 << 20, 1), flags).0, 1);
        assert_eq!(gate(&heap(10 << 20, 0), &heap(13 << 20, 0), flags).0, 3);
    }
    let shell = Shell::new();
    shell.write("base", "a 4000000\nb 40000000");
    shell.write("new", "a 4000000\nb 52000000");
    assert_eq!(shell.run("diff base new --fail-above 10%").status, 3);
    shell.save("heap", &heap(1, 1));
    shell.refuses(
        "diff base heap",
        &["base:", "samples/count", "alloc_space/bytes"],
    );
    assert!(
        shell
            .run("diff base new --fail-above 0.1")
            .stderr
            .contains("such as 10%")
    );
}

#[test]
fn by_default_it_leaves_out_the_std_functions_that_samples_only_pass_through() {
    let shell = Shell::new();
    let stack = "std::rt::lang_start|app::main|alloc::vec::Vec::push|core::ptr::write";
    shell.save("base", &cpu(&[(stack, "main", 1)]));
    shell.save("new", &cpu(&[("std::rt::lang_start|app::main", "main", 2)]));
    let shown = |arguments: &str| {
        let table = shell.ok(arguments);
        Vec::from_iter(stack.split('|').filter(|it| table.contains(it)))
    };
    assert_eq!(shown("diff base new"), ["app::main", "core::ptr::write"]);
    assert_eq!(shown("diff base new -n 9").len(), 2);
    assert_eq!(shown("diff base new -n 0").len(), 4);
}
