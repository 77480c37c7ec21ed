#[cfg_attr(marked, profiled::profiled(cpu, max_allocs = 9))]
#[inline(never)]
fn sum(words: &[String]) -> usize {
    #[cfg(marked)]
    profiled::profile!("cpu,mem");
    #[cfg(marked)]
    profiled::profile!(words[0].to_uppercase());
    let mut total = 0;
    for word in words {
        #[cfg(marked)]
        profiled::mark!("word");
        #[cfg(marked)]
        profiled::label!("word", word);
        total += word.len();
    }
    total
}

#[cfg_attr(marked, profiled::profiled(cpu, mem))]
fn main() {
    println!("{}", sum(&std::env::args().collect::<Vec<_>>()));
}
