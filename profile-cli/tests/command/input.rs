//! Every way in, and inputs that must be refused.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use flate2::{Compression, write::GzEncoder};
use profiled_format::pprof;

use crate::fixtures::{cpu, tangled};
use crate::shell::Shell;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// The address of a server that answers one request.
fn serve(status: &'static str, body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        BufReader::new(&client)
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty());
        write!(
            client,
            "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )
        .unwrap();
        let _ = client.write_all(&body);
    });
    address
}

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
fn folded_stacks_read_the_same_however_they_were_saved() {
    let shell = Shell::new();
    let plain = "main;a b;é 3\nmain;a bc 4\nmain;a b 5\nmain 1\n";
    let rows = [("a b", 5, 8), ("a bc", 4, 4), ("main", 1, 13), ("é", 3, 3)];
    let expected = (
        13,
        rows.map(|(name, flat, cum)| (name.into(), flat, cum))
            .into(),
    );
    for bytes in [
        plain.into(),
        plain.replace('\n', "\r\n").into(),
        plain.replace('\n', "\r").into(),
        format!("\u{feff}# a title\n\n{plain}").into(),
        format!("\u{feff}{plain}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        " main ; a b;é\t3.0 \nmain;;a bc;  4\nmain;a b 2\nmain;a b 3\nmain 1".into(),
        gzip(plain.as_bytes()),
    ] {
        shell.write("a", &bytes);
        assert_eq!(
            shell.top("a"),
            expected,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn long_folded_input_matches_the_profile_it_was_written_from() {
    let shell = Shell::new();
    shell.save("a", &crate::fixtures::large(500));
    shell.ok("merge a -o a.folded");
    assert_eq!(shell.top("a.folded"), shell.top("a"));
}

#[test]
fn unusable_files_get_one_line_with_the_cause() {
    let shell = Shell::new();
    let (zipped, raw) = (pprof::write(&tangled(1, 0)), pprof::encode(&tangled(1, 0)));
    let valid = pprof::encode(&cpu(&[("main", "main", 1)]));
    let with = |field: &[u8]| [&valid, field].concat();
    let cases: [(&[u8], &str); 18] = [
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
        (b"main 1.000\n", "line 1"),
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
    shell.refuses("top line", &["line: ", "limit of 16,777,216 bytes"]);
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
