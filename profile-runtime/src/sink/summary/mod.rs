//! What a recording says on stderr when it ends: where the cost went, and which files tell more.

mod hints;
mod page;
mod sections;
mod tables;

use std::env;
use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use profiled_format::units;
use profiled_spec::{Kind, Plan};

use super::file::{Format, Written, exe_name, shown};
use super::results::Results;
use super::trace::Finished;
use crate::say;
use page::{Page, plural};

/// All that the summary tells of.
pub(crate) struct Summary<'a> {
    pub plan: &'a Plan,
    /// The function that owns the recording.
    pub owner: Option<&'a str>,
    /// How many periods have ended.
    pub periods: u64,
    /// The last of them.
    pub results: Option<&'a Results>,
    pub trace: Option<&'a Finished>,
    pub files: &'a [Written],
}

impl Summary<'_> {
    pub(crate) fn print(&self) {
        let styled = io::stderr().is_terminal()
            && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
            && env::var_os("TERM").is_none_or(|it| it != "dumb");
        let mut page = Page::new(styled);
        if let Some(results) = self.results {
            self.findings(&mut page, results);
        }
        if let Some(trace) = self.trace {
            sections::trace(&mut page, trace);
        }
        self.files(&mut page);
        if page.is_empty() && self.results.is_some() {
            return;
        }
        if let Some(results) = self.results.filter(|_| self.plan.symbols) {
            hints::for_the_build(results).for_each(|hint| page.aside(&hint));
        }
        static FOLLOWS_ANOTHER: AtomicBool = AtomicBool::new(false);
        let gap = if FOLLOWS_ANOTHER.swap(true, Relaxed) {
            "\n"
        } else {
            ""
        };
        say::text(&format!("{gap}{}", page.under(&self.title())));
    }

    fn title(&self) -> String {
        let subject = self.owner.unwrap_or(exe_name());
        let Some(results) = self.results else {
            return format!("{subject} ended during its delay, before anything was recorded");
        };
        let elapsed = units::duration(results.snapshot().elapsed().as_nanos() as u64);
        match self.periods {
            0 | 1 if self.owner.is_some() => format!("{subject}, its calls over {elapsed}"),
            0 | 1 => format!("{subject}, {elapsed}"),
            periods => format!(
                "{subject}, the last of {} ({elapsed})",
                plural(periods, "period")
            ),
        }
    }

    fn findings(&self, page: &mut Page, results: &Results) {
        let snapshot = results.snapshot();
        for (kind, profile) in results.profiles() {
            sections::totals(page, kind, profile);
            if self.plan.symbols {
                let of_leaks = self.plan.outputs.iter().any(|it| it.live);
                tables::of(page, kind, profile, of_leaks);
            }
        }
        let names_time = self
            .plan
            .outputs
            .iter()
            .any(|it| it.kind == Kind::Time && !it.implied);
        if names_time || (results.has_time() && !results.marks().is_empty()) {
            sections::time(page, results.marks());
        }
        if snapshot.lost() > 0 {
            let lost = plural(snapshot.lost(), "sample");
            let remedies = [("hz", "lower"), ("rate", "raise"), ("min_wait", "raise")];
            let acts = |option| {
                self.plan
                    .outputs
                    .iter()
                    .any(|it| it.kind.info().options.contains(&option))
            };
            let remedies = remedies.into_iter().filter(|it| acts(it.0));
            let advice =
                Vec::from_iter(remedies.map(|(option, verb)| format!("{verb} `{option}`")));
            let cause = "taken faster than they could be stored";
            page.heading(
                "Lost",
                &format!("{lost}, {cause}; {}", advice.join(", or ")),
            );
        }
    }

    fn files(&self, page: &mut Page) {
        if self.files.is_empty() {
            return;
        }
        page.gap();
        let paths: Vec<_> = self.files.iter().map(|file| shown(&file.path)).collect();
        let width = paths
            .iter()
            .map(|path| path.chars().count())
            .max()
            .unwrap_or(0);
        for (path, file) in paths.iter().zip(self.files) {
            let advice = match file.format {
                _ if !file.path.is_file() => String::new(),
                Format::Pprof if !self.plan.symbols => {
                    format!(
                        "profiled symbolize {} BINARY -o named.pprof",
                        for_shell(path)
                    )
                }
                Format::Pprof => format!("go tool pprof -http=: {}", for_shell(path)),
                Format::Perfetto | Format::Chrome => "open it at https://ui.perfetto.dev".into(),
                Format::Html | Format::Svg => "open it in a browser".into(),
                Format::Folded => format!("profiled flame {}", for_shell(path)),
                Format::Text | Format::Json | Format::JsonLines => String::new(),
            };
            page.file(path, width, &advice);
        }
        if self.plan.symbols && self.files.iter().all(|it| it.format == Format::Pprof) {
            page.line(
                "Add `report` to the spec for a page that any browser opens.",
                true,
            );
        }
    }
}

fn for_shell(path: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@:,".contains(c);
    if path.chars().all(is_plain) {
        path.into()
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    }
}
