//! `profiled top`: the costliest functions, as a table or as JSON.

use std::cmp::Reverse;
use std::fmt::Write;

use profiled_format::json::{Object, Table};
use profiled_format::top::{self, Top};
use profiled_format::{ValueType, text, units};

use crate::error::Error;
use crate::output::Destination;
use crate::reshape::{self, LabelFrame};
use crate::{args, output};

pub fn run(
    args: &args::Top,
    destination: &Destination,
    max_size: Option<u64>,
) -> Result<(), Error> {
    let mut profile = args
        .selection
        .read_reshaped(&args.reshape, LabelFrame::Alone, max_size)?;
    if args.lines {
        reshape::split_lines(&mut profile)
            .map_err(|cause| Error::new(&args.selection.inputs[0], cause))?;
    }
    let index = profile.default_index();
    let sample_type = &profile.sample_types[index];
    let mut top = if args.sites {
        top::sites(&profile, index)
    } else {
        top::functions(&profile, index)
    };
    if args.cum {
        top.rows.sort_by_key(|row| Reverse(row.cum.unsigned_abs()));
    }
    let limit = args::rows(
        args.limit
            .unwrap_or(if args.json { 0 } else { args::DEFAULT_ROWS }),
    );
    let text = if args.json {
        json(&top, sample_type, limit)
    } else {
        let all = top.rows.len();
        if args.limit != Some(0) {
            top.drop_pass_through();
        }
        let left_out = all - top.rows.len().min(limit);
        let mut text = text::heading(&profile, index) + "\n";
        text += &output::with_bold_heading(&top.table(&sample_type.unit, limit));
        if left_out > 0 {
            let _ = writeln!(
                text,
                "and {} more; -n 0 lists all",
                units::count(left_out as u64)
            );
        }
        text
    };
    destination.print(&text)
}

fn json(top: &Top, sample_type: &ValueType, limit: usize) -> String {
    let row = |row: &top::Row| {
        Object(vec![
            ("name", row.name.as_str().into()),
            ("flat", row.flat.into()),
            ("cum", row.cum.into()),
        ])
    };
    let table = Table {
        heading: Object(vec![
            ("sample_type", (*sample_type.name).into()),
            ("unit", (*sample_type.unit).into()),
            ("total", top.total.into()),
        ]),
        key: "rows",
        rows: top.rows.iter().take(limit).map(row).collect(),
    };
    table.lines()
}
