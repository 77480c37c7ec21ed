//! Folded stacks, as other tools write them.

use crate::fixtures::gzip;
use crate::shell::{Row, Shell};

fn top(text: &str) -> (i64, Vec<Row>) {
    let shell = Shell::new();
    shell.write("a", text);
    shell.top("a")
}

fn flat(rows: &[Row], name: &str) -> i64 {
    rows.iter().find(|row| row.0 == name).unwrap().1
}

#[test]
fn a_stack_may_be_empty_and_a_weight_have_a_fraction() {
    let (total, rows) = top("main;work 86.5\n 7\nmain;idle 1.5\nmain;drop_in_place<[u8; 32]> 5\n");
    assert_eq!((total, rows.len()), (100, 4));
    assert_eq!(flat(&rows, "drop_in_place<[u8; 32]>"), 5);
    assert_eq!(flat(&rows, "work") + flat(&rows, "idle"), 88);
    assert_eq!(top(&"a 0.25\n".repeat(1000)).0, 250);
    assert_eq!(top("a 1.5e+06\nb 1.500\nc 0.5").0, 1_500_002);
}

#[test]
fn small_weights_are_not_rounded_away() {
    let shell = Shell::new();
    shell.write("a", "main;work 0.3\nmain;idle 1e-01\nmain 1\n");
    let table = shell.ok("top a");
    assert!(table.starts_with("weight: 1.4\n"), "{table}");
    assert!(table.contains("0.3  21.4%  0.3   21.4%  work"), "{table}");
}

#[test]
fn a_semicolon_in_brackets_is_part_of_a_name() {
    // Neighbouring lines share their start, in and out of the brackets.
    let (_, rows) =
        top("f<[[u8; 4]; 2]>;g 1\nf<[[u8; 4]; 3]> 2\ncut[;[vdso];g 3\ncut[;x];g 4\ncut[;y 5\n");
    let names: Vec<_> = rows.iter().map(|(name, _, cum)| (&**name, *cum)).collect();
    let expected = [
        ("[vdso]", 3),
        ("cut[", 8),
        ("cut[;x]", 4),
        ("f<[[u8; 4]; 2]>", 1),
        ("f<[[u8; 4]; 3]>", 2),
        ("g", 8),
        ("y", 5),
    ];
    assert_eq!(names, expected);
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
