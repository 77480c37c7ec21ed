//! Numbers for reading.

/// `value` in a pprof `unit`, such as `1.25 s`, `3.50 MiB` or `1,024`.
pub fn format(_value: i64, _unit: &str) -> String {
    todo!()
}
/// Nanoseconds, such as `12.5 ms`.
pub fn duration(_ns: u64) -> String {
    todo!()
}
/// Bytes, such as `3.50 MiB`.
pub fn bytes(_bytes: u64) -> String {
    todo!()
}
/// A count, such as `1,024`.
pub fn count(_count: u64) -> String {
    todo!()
}
/// `part` of `total`, such as `12.5%`.
pub fn percent(_part: i64, _total: i64) -> String {
    todo!()
}
