//! The `time` table that a run wrote to `time.json`.

use serde_json::Value;
use support::Run;

/// The ways of timing: sampled when a mark is hot, and always.
pub const TIMINGS: [&str; 2] = [SAMPLED, EXACT];
pub const SAMPLED: &str = "time:time.json";
pub const EXACT: &str = "time:time.json,exact";

pub fn rows(run: &Run) -> Vec<Value> {
    let table: Value = serde_json::from_str(&run.read("time.json")).unwrap();
    table["marks"].as_array().unwrap().clone()
}

/// The row of the mark whose name ends so.
#[track_caller]
pub fn row(run: &Run, name: &str) -> Value {
    let rows = rows(run);
    let found = rows
        .iter()
        .find(|row| row["name"].as_str().unwrap().ends_with(name));
    found
        .unwrap_or_else(|| panic!("no `{name}` in {rows:?}"))
        .clone()
}

/// Asserts that a field is within 5% of the bounds that the program measured.
#[track_caller]
pub fn assert_within_bounds(run: &Run, row: &Value, field: &str) {
    let [least, most] = ["least", "most"].map(|end| run.truth::<f64>(&format!("{end}_{field}")));
    let measured = row[field].as_f64().unwrap();
    support::assert_near(field, measured, measured.clamp(least, most), 0.05);
}
