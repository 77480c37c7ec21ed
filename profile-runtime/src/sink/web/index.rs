//! The index page.

use std::fmt::Write;

use profiled_format::escape;
use profiled_spec::{Endpoint, Scrape};

pub(super) fn page(executable: &str, cmdline: bool) -> String {
    let mut links = Vec::new();
    for (_, profile) in profiled_spec::profiles() {
        let seconds = if profile.scrape == Scrape::Interval {
            "seconds=5&amp;"
        } else {
            ""
        };
        let link = |it: &Endpoint| (format!("{}?{seconds}debug=1", it.name), it.description);
        links.extend(profile.endpoints.iter().map(link));
    }
    links.push((
        "trace?seconds=1".into(),
        "A timeline, to open in ui.perfetto.dev",
    ));
    links.extend(cmdline.then(|| ("cmdline".into(), "The command line")));
    let mut rows = String::new();
    for (target, what) in &links {
        let name = target.split('?').next().unwrap_or(target);
        let link = format!(r#"<a href="{target}">{name}</a>"#);
        let _ = write!(rows, "<tr><td>{link}</td><td>{what}</td></tr>");
    }
    let title = format!("{} (pid {})", executable, std::process::id());
    include_str!("index.html")
        .replace("<!-- rows -->", &rows)
        .replace("{title}", &escape::markup(&title))
}
