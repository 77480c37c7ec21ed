//! The index page.

use std::fmt::Write;

use profiled_format::escape;

/// Each link's target and what it gives.
const LINKS: [(&str, &str); 9] = [
    ("profile?seconds=5&amp;debug=1", "Where CPU time goes"),
    ("wall?seconds=5&amp;debug=1", "Where elapsed time goes"),
    ("heap?debug=1", "Memory that is still live"),
    ("allocs?debug=1", "All that has been allocated"),
    ("mutex?debug=1", "Who held the locks that others waited for"),
    ("block?debug=1", "Who waited, on locks, channels and joins"),
    ("goroutine?debug=1", "Every thread and unfinished future"),
    ("trace?seconds=1", "A timeline, to open in ui.perfetto.dev"),
    ("cmdline", "The command line"),
];

pub(super) fn page(executable: &str, cmdline: bool) -> String {
    let mut rows = String::new();
    for (target, what) in LINKS.iter().filter(|it| cmdline || it.0 != "cmdline") {
        let name = target.split('?').next().unwrap_or(target);
        let link = format!(r#"<a href="{target}">{name}</a>"#);
        let _ = write!(rows, "<tr><td>{link}</td><td>{what}</td></tr>");
    }
    let title = format!("{} (pid {})", executable, std::process::id());
    include_str!("index.html")
        .replace("<!-- rows -->", &rows)
        .replace("{title}", &escape::markup(&title))
}
