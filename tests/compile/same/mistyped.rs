#[cfg_attr(marked, profiled::profiled)]
pub fn wrong_tail() -> usize {
    "text"
}

#[cfg_attr(marked, profiled::profiled)]
pub fn no_tail(x: u8) -> u8 {
    let _ = x;
}

#[cfg_attr(marked, profiled::profiled)]
pub async fn awaited(text: &str) -> usize {
    text.le();
    "text"
}
