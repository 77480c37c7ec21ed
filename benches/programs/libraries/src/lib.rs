//! Programs that spend their time in libraries from crates.io, on inputs that they make themselves.

use std::fmt::Write;
use std::hint::black_box;

use num_bigint::BigUint;
use rayon::prelude::*;
use workloads::{passes, setting};

/// Does the work that `work=` names.
pub fn work() {
    fastrand::seed(1);
    match setting::<String>("work").as_str() {
        "markdown" => markdown(),
        "toml" => toml(),
        "diff" => diff(),
        "deflate" => deflate(),
        "bigint" => bigint(),
        "xml" => parallel_xml(),
        "spelling" => parallel_spelling(),
        other => panic!("no work is called {other}"),
    }
}

fn word() -> String {
    let letters = fastrand::usize(3..10);
    (0..letters).map(|_| fastrand::char('a'..='l')).collect()
}

/// `count` pieces of text, each made from its number and two words.
fn text(count: usize, piece: impl Fn(usize, String, String) -> String) -> String {
    (0..count).map(|at| piece(at, word(), word())).collect()
}

fn markdown() {
    let source = text(300, |at, a, b| {
        format!(
            "## {a}\n\nThe *{a}* of [{b}](/{at}) is `{b}`.\n\n- {a}\n- **{b}**\n\n> {a} {b}\n\n"
        )
    });
    passes(|| {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&source));
        black_box(html);
    });
}

fn toml() {
    let source = text(200, |at, a, b| {
        format!(
            "[{a}{at}]\nversion = \"1.{at}\"\nfeatures = [\"{a}\", \"{b}\"]\n{b} = {{ at = {at} }}\n"
        )
    });
    passes(|| {
        black_box(source.parse::<toml::Table>().unwrap().to_string());
    });
}

fn diff() {
    let old = text(1000, |_, a, b| format!("let {a} = {b};\n"));
    let mut new = String::new();
    for line in old.lines() {
        let edit = if fastrand::u8(..10) == 0 {
            word()
        } else {
            String::new()
        };
        writeln!(new, "{line}{edit}").unwrap();
    }
    passes(|| {
        let diff = similar::TextDiff::from_lines(&old, &new);
        black_box(diff.unified_diff().to_string());
    });
}

fn deflate() {
    let source = text(1000, |at, a, b| format!("GET /{a}/{at} 200 {b}\n"));
    passes(|| {
        let packed = miniz_oxide::deflate::compress_to_vec(source.as_bytes(), 6);
        black_box(miniz_oxide::inflate::decompress_to_vec(&packed).unwrap());
    });
}

fn bigint() {
    passes(|| {
        let factorial: BigUint = (1..black_box(3000_u32)).map(BigUint::from).product();
        black_box(factorial.sqrt().to_string());
    });
}

fn parallel_xml() {
    let document = |_| {
        let rows = text(100, |at, a, b| {
            format!("<row id='{at}'><{a}>{b} &amp; {a}</{a}></row>")
        });
        format!("<rows>{rows}</rows>")
    };
    let documents: Vec<_> = (0..256).map(document).collect();
    let texts = |source: &String| -> Vec<String> {
        let document = roxmltree::Document::parse(source).unwrap();
        let texts = document.descendants().filter_map(|node| node.text());
        texts.map(String::from).collect()
    };
    passes(|| {
        black_box(documents.par_iter().map(texts).collect::<Vec<_>>());
    });
}

fn parallel_spelling() {
    let words = |count| (0..count).map(|_| word()).collect::<Vec<_>>();
    let (dictionary, typed) = (words(1000), words(200));
    let nearest = |typed: &String| {
        let distance = |known: &&String| strsim::levenshtein(known, typed);
        dictionary.iter().min_by_key(distance)
    };
    passes(|| {
        black_box(typed.par_iter().map(nearest).collect::<Vec<_>>());
    });
}
