//! The table, the graph and the page tell one story. The steps are in `tests/browser/views.js`.

use profiled_format::{Builder, Label, MarkStats, Profile, html};

use crate::fixtures::{cpu, heap};
use crate::report::{browse, program};
use crate::shell::Shell;

type Labels<'a> = &'a [(&'a str, &'a str)];

/// Samples of one frame each, with these labels and a size.
fn labelled(sample_type: (&str, &str), samples: &[(&str, Labels<'_>, i64)]) -> Profile {
    let mut builder = Builder::new(&[sample_type]);
    for &(name, labels, value) in samples {
        let stack = [builder.named_location(name)];
        let labels = labels.iter().map(|(key, value)| Label::text(key, value));
        let size = Label::number("bytes", value.abs(), "bytes");
        let labels = builder.labels(labels.chain([size]).collect());
        builder.sample(&stack, &[value], labels);
    }
    builder.finish()
}

fn service() -> Profile {
    let runtime = "__clone3|std::thread::spawn|".to_owned()
        + &"tokio::runtime::task::poll|core::ops::function::FnOnce::call_once|".repeat(30);
    let server =
        "<hyper::proto::h1::Dispatcher as core::future::Future>::poll|tower::util::Oneshot::poll|";
    cpu(&[
        (
            &format!("{runtime}{server}app::handle|core::fmt::write|core::fmt::pad|memcpy"),
            "a",
            750,
        ),
        (&format!("{runtime}epoll_wait"), "a", 150),
        ("[profiler]", "a", 60),
        ("[truncated]|core::iter::fold|app::deep", "a", 40),
    ])
}

#[test]
fn the_views_agree_and_stay_usable() {
    let shell = Shell::new();
    let delta = [
        ("app::grow", &[][..], 500),
        ("app::shrink", &[], -300),
        ("app::both", &[], 200),
        ("app::both", &[], -100),
    ];
    shell.save("delta", &labelled(("inuse_space", "bytes"), &delta));
    let routes = [
        ("a", &[("route", "/a"), ("thread", "main")][..], 50),
        ("b", &[("route", "/b"), ("thread", "pool")], 30),
        ("idle", &[("thread", "pool")], 20),
    ];
    shell.save("routes", &labelled(("samples", "count"), &routes));
    shell.save("cpu", &program());
    shell.save("async", &service());
    for name in ["delta", "routes", "cpu", "async"] {
        for (command, extension) in [("top", "txt"), ("flame", "svg"), ("report", "html")] {
            shell.ok(&format!("{command} {name} -o {name}.{extension}"));
        }
    }
    assert!(
        shell
            .ok("flame async --all-frames")
            .contains("tokio::runtime::task::poll")
    );
    assert!(shell.read("async.svg").contains("[truncated]"));
    shell.ok("merge cpu cpu -o twice");
    shell.ok("diff twice cpu --normalize -o normalized.svg");

    let (mut recent, mut cumulative) = (program(), heap("alloc_space", 0));
    (recent.duration_nanos, cumulative.duration_nanos) = (1_000_000_000, 45_000_000_000);
    for function in &mut recent.functions {
        function.file = function.file.replace("main", &"long_".repeat(20)).into();
    }
    let report = html::Report {
        profiles: &[("cpu", &recent), ("mem", &cumulative)],
        marks: &[MarkStats {
            name: "app::parse".into(),
            ..MarkStats::default()
        }],
        ..html::Report::default()
    };
    shell.write("periods.html", html::write(&report));
    let index = include_str!("../../../profile-runtime/src/sink/web/index.html");
    shell.write("index.htm", index);
    browse(&shell, "views.js");
}
