//! Profiles to run the command on.

use std::io::Write;

use fastrand::Rng;
use flate2::{Compression, write::GzEncoder};
use profiled_format::{Builder, Label, Line, Mapping, Profile};

pub const HOSTILE: [&str; 3] = [
    "</script><b>",
    "\x1b]0;title\x07\x1b[2J\r\n",
    "]]><img src=x onerror=\"alert('x')\">&amp;<!-- data -->",
];

/// A CPU profile of 4 ms samples. Each stack is `root|leaf`, with its thread and its samples.
/// A frame is at the line whose number is ten times its depth.
pub fn cpu(stacks: &[(&str, &str, i64)]) -> Profile {
    let mut builder = Builder::new(&[("samples", "count"), ("cpu", "nanoseconds")]);
    for &(stack, thread, samples) in stacks {
        let mut locations = Vec::new();
        for (depth, name) in (1..).zip(stack.split('|')) {
            let file = if name.starts_with("app::") {
                "src/main.rs"
            } else {
                ""
            };
            let function = builder.function(name, "", file);
            locations.insert(
                0,
                builder.location(
                    None,
                    0,
                    &[Line {
                        function,
                        line: 10 * depth,
                    }],
                ),
            );
        }
        let labels = builder.labels(vec![Label::text("thread", thread)]);
        builder.sample(&locations, &[samples, samples * 4_000_000], labels);
    }
    builder.finish()
}

/// A profile with all that pprof allows: inlining, recursion, unnamed frames, two binaries loaded
/// from `base` on, both kinds of label, empty stacks and negative values.
pub fn tangled(seed: u64, base: u64) -> Profile {
    let mut random = Rng::with_seed(seed);
    let mut builder = Builder::new(&[("alloc_objects", "count"), ("alloc_space", "bytes")]);
    let mappings = [
        ("/bin/app", "aa01", base),
        ("/lib/libz.so", "bb02", base + 0x10000),
    ]
    .map(|(file, id, start)| {
        let (file, build_id) = (file.into(), id.into());
        (
            builder.mapping(Mapping {
                start,
                limit: start + 0x8000,
                offset: 0x1000,
                file,
                build_id,
                has_functions: true,
            }),
            start,
        )
    });
    let mut locations = vec![builder.location(None, 0x7, &[])];
    for offset in 0..300 {
        let line = |_| {
            let name = format!("<app::T{} as app::Step<[u8; 4]>>::run", random.u32(..60));
            Line {
                function: builder.function(&name, "", "src/main.rs"),
                line: random.u32(1..99),
            }
        };
        let lines: Vec<Line> = (0..offset % 4).map(line).collect();
        let (mapping, start) = mappings[random.usize(..2)];
        locations.push(builder.location(Some(mapping), start + 16 * offset, &lines));
    }
    for _ in 0..1000 {
        let stack: Vec<u32> = (0..random.usize(..12))
            .map(|_| locations[random.usize(..locations.len())])
            .collect();
        let thread = Label::text("thread", ["main", "worker"][random.usize(..2)]);
        let labels = builder.labels(vec![
            thread,
            Label::number("bytes", 8 << random.u32(..3), "bytes"),
        ]);
        // Go's `pprof` nets equal stacks when it merges, so only long ones, which differ, are negative.
        let least = if stack.len() > 5 { -1000 } else { 0 };
        builder.sample(
            &stack,
            &[random.i64(0..5), random.i64(least..100_000)],
            labels,
        );
    }
    let mut profile = builder.finish();
    profile.comments = vec!["samples taken: 1000".into(), "engine: test".into()];
    (profile.time_nanos, profile.duration_nanos) =
        (1_700_000_000_000_000_000 + seed as i64, 1_000_000_000);
    profile
}

/// `count` distinct stacks 30 deep, in a program of 5,000 functions that each call eight others.
pub fn large(count: usize) -> Profile {
    let mut random = Rng::with_seed(7);
    let mut builder = Builder::new(&[("samples", "count"), ("cpu", "nanoseconds")]);
    let name = |n| {
        format!(
            "<app::module_{}::Type{n}<alloc::string::String> as app::Step>::step_{n}",
            n % 50
        )
    };
    let locations: Vec<u32> = (0..5000)
        .map(|n| builder.named_location(&name(n)))
        .collect();
    let callees: Vec<[usize; 8]> = locations
        .iter()
        .map(|_| [0; 8].map(|_| random.usize(..5000)))
        .collect();
    for _ in 0..count {
        let walk =
            std::iter::successors(Some(0), |&caller| Some(callees[caller][random.usize(..8)]));
        let mut stack: Vec<u32> = walk.take(30).map(|function| locations[function]).collect();
        stack.reverse();
        let samples = random.i64(1..20);
        builder.sample(
            &stack,
            &[samples, samples * 4_000_000 + random.i64(0..4_000_000)],
            Builder::NO_LABELS,
        );
    }
    builder.finish()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// One wait of 1,000 ns, as `lock` and `block` both record it.
pub fn waits(comments: &[&str]) -> Profile {
    let mut builder = Builder::new(&[("contentions", "count"), ("delay", "nanoseconds")]);
    let stack = [builder.named_location("app::hold")];
    builder.sample(&stack, &[1, 1000], Builder::NO_LABELS);
    Profile {
        comments: comments.iter().map(|&it| it.into()).collect(),
        ..builder.finish()
    }
}

/// 500 bytes allocated and 10 live, by a process whose executable is loaded at `start`.
pub fn heap(opens_on: &str, start: u64) -> Profile {
    let mut builder = Builder::new(&[("alloc_space", "bytes"), ("inuse_space", "bytes")]);
    builder.mapping(Mapping {
        start,
        ..Mapping::default()
    });
    let stack = [builder.named_location("app::grow")];
    builder.sample(&stack, &[500, 10], Builder::NO_LABELS);
    Profile {
        default_sample_type: Some(opens_on.into()),
        ..builder.finish()
    }
}
