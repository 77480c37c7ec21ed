#[cfg_attr(marked, profiled::profiled)]
pub fn plain(text: &str) -> usize {
    let length = text.;
    length
}

#[cfg_attr(marked, profiled::profiled)]
pub async fn awaited() {
    let x = ;
}
