//! Copies the runtime's own source, with loom's types in the place of std's and with small sizes.

use std::path::Path;
use std::{env, fs};

use regex_lite::Regex;

/// A pattern, and what replaces it.
type Edit = (&'static str, &'static str);

/// loom's types can't be made in constants, and its statics are made anew for each execution.
const EVERYWHERE: [Edit; 7] = [
    (r"(?s)#\[cfg\(test\)\]\nmod tests.*", ""),
    (r"//[!/]", "//"),
    (
        r"std::(sync::|cell::(UnsafeCell)|thread::(yield_now))",
        "crate::sync::$2$3",
    ),
    (r"const fn", "fn"),
    (r"\[const \{ (.*) \}; \w+\]", "std::array::from_fn(|_| $1)"),
    (
        r"thread_local!\((.*)const \{ (.*) \}\)",
        "loom::thread_local!($1$2)",
    ),
    (
        r"(?m)^ *(pub )?static (\w+: [^=]*= [^;]*;)",
        "loom::lazy_static! { ${1}static ref $2 }",
    ),
];

/// Each of a file's own edits must apply.
const FILES: [(&str, &[Edit]); 4] = [
    ("capture/word.rs", &[]),
    ("capture/queue.rs", &[]),
    (
        "mark/edges.rs",
        &[("WORDS: usize = 2040", "WORDS: usize = 2")],
    ),
    (
        "capture/linux/unwind/workbench.rs",
        &[
            ("; 512]", "; 3]"),
            ("use framehop::.*", ""),
            (r"(?s)impl Taken.*", ""),
        ],
    ),
];

fn main() {
    for (name, edits) in FILES {
        let path = Path::new("../../profile-runtime/src").join(name);
        println!("cargo::rerun-if-changed={}", path.display());
        let mut text = fs::read_to_string(&path).unwrap();
        for edit @ &(pattern, replacement) in edits.iter().chain(&EVERYWHERE) {
            let pattern = Regex::new(pattern).unwrap();
            let applies = pattern.is_match(&text);
            assert!(
                applies || !edits.contains(edit),
                "{name} has no `{pattern}`"
            );
            text = pattern.replace_all(&text, replacement).into();
        }
        let out = Path::new(&env::var("OUT_DIR").unwrap()).join(path.file_name().unwrap());
        fs::write(out, text).unwrap();
    }
}
