//! Every way in, and inputs that must be refused.

use std::io::Read;
use std::net::TcpListener;
use std::thread;

use profiled_format::timeline::{Syntax, Timeline};
use profiled_format::{marks, pprof};

use crate::fixtures::{cpu, gzip, tangled};
use crate::server::serve;
use crate::shell::Shell;

#[test]
fn every_way_in_gives_the_same_profile() {
    let shell = Shell::new();
    let profile = tangled(1, 0);
    shell.save("zipped", &profile);
    shell.write("raw", pprof::encode(&profile));
    let url = format!(
        "http://{}/debug/pprof/heap?seconds=1",
        serve("200 OK", pprof::write(&profile))
    );
    for input in ["raw", "- <zipped", "- <raw", &url] {
        assert_eq!(shell.top(input), shell.top("zipped"), "{input}");
    }
}

#[test]
fn a_server_that_refuses_is_quoted_without_the_password() {
    let url = format!(
        "http://me:secret@{}/debug/pprof/x",
        serve("404 Not Found", b"no such profile\n".into())
    );
    let message = Shell::new().refuses(
        &format!("top {url}"),
        &["/debug/pprof/x", "404", "no such profile"],
    );
    assert!(!message.contains("secret"));
}

#[test]
fn unusable_files_get_one_line_with_the_cause() {
    let shell = Shell::new();
    let (zipped, raw) = (pprof::write(&tangled(1, 0)), pprof::encode(&tangled(1, 0)));
    let valid = pprof::encode(&cpu(&[("main", "main", 1)]));
    let with = |field: &[u8]| [&valid, field].concat();
    let cases: [(&[u8], &str); 19] = [
        (b"", "empty"),
        (&gzip(b""), "empty"),
        (b"\n \n", "no stacks"),
        (&zipped[..zipped.len() / 2], "cut short"),
        (&zipped[..zipped.len() - 4], "cut short"),
        (&raw[..raw.len() - 1], "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither pprof nor folded"),
        (b"<html>\n", "neither pprof nor folded"),
        (
            b"main 1\r\nmain;work 1,234\r\n",
            "line 2 ends in `main;work 1,234`",
        ),
        (
            b"main 12\nmain;work 1.000\n",
            "line 2 ends in `main;work 1.000`, whose point",
        ),
        (b"1\n2\n", "no stacks"),
        (b"main 1 2\nmain;work 3 4\n", "two numbers"),
        (&with(b"\x12\x06\x08\x63\x10\x01\x10\x01"), "location 99"),
        (&with(b"\x2a\x04\x08\x02\x10\x63"), "string 99"),
        (
            &with(b"\x12\x06\x08\x02\x10\x01\x10\x01\x22\x06\x08\x02\x22\x02\x08\x63"),
            "function 99",
        ),
        (
            &with(b"\x12\x06\x08\x02\x10\x01\x10\x01\x22\x04\x08\x02\x10\x63"),
            "mapping 99",
        ),
        (&with(b"\x22\x02\x08\x01"), "location 1 twice"),
        (&with(b"\x12\x04\x08\x01\x10\x01"), "damaged"),
        (&with(b"\x12\xff\xff\xff\xff\xff\xff\x7f"), "damaged"),
    ];
    for (bytes, cause) in cases {
        shell.write("bad.pprof", bytes);
        shell.refuses("top bad.pprof", &["bad.pprof: ", cause]);
    }
    shell.write("good", &valid);
    for command in ["flame", "report", "merge good", "diff good", "symbolize"] {
        shell.refuses(&format!("{command} bad.pprof"), &["bad.pprof: "]);
        shell.refuses(&format!("{command} missing"), &["missing: No such file"]);
    }
}

#[test]
fn a_file_of_another_sort_is_named_for_what_it_is() {
    let shell = Shell::new();
    shell.save("cpu", &cpu(&[("main", "main", 1)]));
    for (file, syntax) in [("trace", Syntax::Perfetto), ("json", Syntax::Chrome)] {
        let mut timeline = Timeline::new(syntax, 70, "app", |_| "mark");
        let opening = timeline.segment(0);
        timeline.thread(70, "main");
        shell.write(
            file,
            [&opening, &timeline.bytes()[..], syntax.ending()].concat(),
        );
    }
    shell.write("trace.gz", gzip(shell.read("json").as_bytes()));
    for command in ["report", "flame", "top"] {
        shell.ok(&format!("{command} cpu -o {command}"));
    }
    shell.write("perf.data", b"PERFILE2h\0\0\0\0\0\0\0");
    shell.write(
        "perf.txt",
        "app 7 9.5:  250000 cpu-clock: \n\t    55d0 main+0x1 (/bin/app)\n",
    );
    shell.write("marks", marks::json(&[]));
    shell.write("debug", "goroutine profile: total 5\n1 @ 0x43\n");
    for (file, what) in [
        ("trace", "a trace"),
        ("json", "a trace"),
        ("trace.gz", "a trace"),
        ("report", "an HTML report"),
        ("flame", "a flame graph"),
        ("top", "a table of functions"),
        ("perf.data", "a perf.data file"),
        ("perf.txt", "the output of `perf script`"),
        ("marks", "a table of marks"),
        ("debug", "a profile as text"),
        (env!("CARGO_BIN_EXE_profiled"), "an executable"),
    ] {
        shell.refuses(&format!("top {file}"), &[&format!("it is {what}")]);
    }
}

#[test]
fn a_gzip_that_expands_too_far_is_refused() {
    let shell = Shell::new();
    // Gzip members may follow one another: each of these files expands to 4 GiB.
    let bomb = |unit: &[u8]| gzip(&unit.repeat((1 << 20) / unit.len())).repeat(4096);
    shell.write("samples", bomb(b"\x12\x06\x08\x01\x10\x01\x10\x01"));
    shell.write("stacks", bomb(b"a;bcd 1\n"));
    // A parser would stop at the first zero, so only a check that comes before it names the size.
    shell.write("zeros", bomb(b"\0"));
    for file in ["samples", "stacks", "zeros"] {
        shell.refuses(
            &format!("top {file} --max-size 32MiB"),
            &[file, "32.0 MiB", "--max-size"],
        );
    }
}

#[test]
fn a_line_without_end_is_refused() {
    let shell = Shell::new();
    shell.write("line", gzip(&[b'a'; 1 << 20]).repeat(17));
    shell.refuses(
        "top line --max-size 1GiB",
        &["line: ", "limit of 16,777,216 bytes"],
    );
}

#[test]
fn https_opens_with_a_handshake() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || {
        let mut record = [0; 2];
        listener
            .accept()
            .unwrap()
            .0
            .read_exact(&mut record)
            .map(|()| record)
    });
    Shell::new().refuses(&format!("top https://{address}/"), &["https://"]);
    assert_eq!(server.join().unwrap().unwrap(), [22, 3]);
}

#[test]
fn no_damage_makes_it_crash() {
    let shell = Shell::new();
    let mut profile = tangled(1, 0);
    let mut few = profiled_format::Samples::default();
    profile
        .samples
        .iter()
        .take(20)
        .for_each(|sample| few.push(sample));
    profile.samples = few;
    shell.save("a", &profile);
    let whole = pprof::encode(&profile);
    let mut random = fastrand::Rng::with_seed(3);
    let mut statuses = Vec::new();
    for command in ["top", "flame", "report", "merge a", "diff a"].repeat(40) {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(..whole.len())] = random.u8(..);
        }
        shell.write("b", bytes);
        statuses.push(shell.run(&format!("{command} b")).status);
    }
    statuses.sort_unstable();
    statuses.dedup();
    assert_eq!(statuses, [0, 2]);
}
