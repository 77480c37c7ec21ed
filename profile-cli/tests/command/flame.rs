//! `profiled flame`, and the flame graph of `profiled diff`.

use crate::fixtures::{HOSTILE, cpu};
use crate::shell::Shell;

/// Each box's title, start and width in percent, and fill.
fn boxes(svg: &str) -> Vec<(String, f64, f64, String)> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let frames = document
        .descendants()
        .find(|node| node.attribute("id") == Some("frames"))
        .unwrap();
    let read = |node: roxmltree::Node<'_, '_>| {
        let [x, width] = ["x", "width"].map(|name| {
            node.attribute(name)
                .unwrap()
                .trim_end_matches('%')
                .parse()
                .unwrap()
        });
        let [title, rect, _] = node.children().collect::<Vec<_>>()[..] else {
            panic!("{node:?}")
        };
        let fill = rect.attribute("fill").or(rect.attribute("class")).unwrap();
        (title.text().unwrap().to_owned(), x, width, fill.to_owned())
    };
    let mut boxes: Vec<_> = frames
        .children()
        .filter(roxmltree::Node::is_element)
        .map(read)
        .collect();
    boxes.sort_by(|a, b| a.0.cmp(&b.0));
    boxes
}

#[test]
fn boxes_are_as_wide_as_their_shares() {
    let shell = Shell::new();
    shell.write("a", "app::main;core::sort 20\napp::main 10\nidle 10\napp::main;app::parse 45\napp::main;app::parse 15\n");
    let expected = [
        ("all (100, 100.00%)", 0.0, 100.0, "system"),
        ("app::main (90, 90.00%)", 0.0, 90.0, "own"),
        ("app::parse (60, 60.00%)", 0.0, 60.0, "own"),
        ("core::sort (20, 20.00%)", 60.0, 20.0, "std"),
        ("idle (10, 10.00%)", 90.0, 10.0, "dependency"),
    ];
    assert_eq!(
        boxes(&shell.ok("flame - <a")),
        expected.map(|(title, x, width, fill)| (title.into(), x, width, fill.into()))
    );
}

#[test]
fn hostile_names_stay_text() {
    let shell = Shell::new();
    shell.save("a<b>&", &cpu(&[(&HOSTILE.join("|"), "main", 1)]));
    let boxes = boxes(&shell.ok("flame a<b>&"));
    for name in HOSTILE.map(profiled_format::escape::terminal) {
        assert!(
            boxes.iter().any(|(title, ..)| title.starts_with(&*name)),
            "{name}"
        );
    }
}

#[test]
fn an_empty_profile_and_a_deep_recursion_are_drawn() {
    let shell = Shell::new();
    shell.save("empty", &cpu(&[]));
    shell.write("deep", "f;".repeat(10_000) + "g 1");
    assert_eq!(boxes(&shell.ok("flame empty")).len(), 1);
    assert_eq!(boxes(&shell.ok("flame deep")).len(), 10_002);
}

#[test]
fn a_difference_shows_what_grew_and_what_is_gone() {
    let shell = Shell::new();
    shell.write("base", "grew 20\ngone 20\nsame 10");
    shell.write("new", "grew 40\nsame 10");
    shell.ok("diff base new -o change.svg");
    let expected = [
        ("gone (20 → 0, -100.0%)", 60.0, 20.0, "#64a5f0"),
        ("grew (20 → 40, +100.0%)", 0.0, 60.0, "#f56e5f"),
        ("same (10 → 10, +0.0%)", 80.0, 20.0, "#e6e6e6"),
    ];
    assert_eq!(
        boxes(&shell.read("change.svg"))[1..],
        expected.map(|(title, x, width, fill)| (title.into(), x, width, fill.into()))
    );
}
