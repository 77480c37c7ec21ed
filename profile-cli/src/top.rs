//! `profiled top`: the costliest functions, as a table or as JSON.

use std::cmp::Reverse;
use std::fmt::Write;

use profiled_format::top::{self, Top};
use profiled_format::{ValueType, escape, text, units};

use crate::error::Error;
use crate::{args, output};

pub fn run(args: &args::Top, max_size: u64) -> Result<(), Error> {
    let profile = args.selection.read(max_size)?;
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
            .unwrap_or(if args.json { 0 } else { args::USUAL_ROWS }),
    );
    let text = if args.json {
        json(&top, sample_type, limit)
    } else {
        let all = top.rows.len();
        if args.limit.is_none() {
            top.drop_passages();
        }
        let left_out = all - top.rows.len().min(limit);
        let mut text = text::heading(&profile, index, top.total) + "\n";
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
    match &args.output {
        Some(path) => output::save(
            path,
            anstream::adapter::strip_str(&text).to_string().as_bytes(),
        ),
        None => output::print(&text),
    }
}

fn json(top: &Top, sample_type: &ValueType, limit: usize) -> String {
    let mut out = String::from("{\"sample_type\": ");
    escape::json(&mut out, &sample_type.name);
    out.push_str(", \"unit\": ");
    escape::json(&mut out, &sample_type.unit);
    let _ = write!(out, ", \"total\": {}, \"rows\": [", top.total);
    for (index, row) in top.rows.iter().take(limit).enumerate() {
        out.push_str(if index == 0 {
            "\n  {\"name\": "
        } else {
            ",\n  {\"name\": "
        });
        escape::json(&mut out, &row.name);
        let _ = write!(out, ", \"flat\": {}, \"cum\": {}}}", row.flat, row.cum);
    }
    out + "\n]}\n"
}
