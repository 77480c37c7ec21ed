//! Reads folded stacks.

use std::fs;

pub struct Folded(String);

impl Folded {
    pub fn read(path: &str) -> Self {
        Self(fs::read_to_string(path).unwrap_or_else(|cause| panic!("can't read {path}: {cause}")))
    }

    /// The sum over the stacks that hold all of `names`, in that order from the root.
    pub fn sum(&self, names: &[&str]) -> f64 {
        let value = |line: &str| {
            let (stack, value) = line.rsplit_once(' ').unwrap();
            let mut frames = stack.split(';');
            let holds = names.iter().all(|name| frames.any(|it| it.contains(name)));
            holds.then(|| value.parse::<f64>().unwrap())
        };
        self.0
            .lines()
            .filter_map(value)
            .fold(0.0, |sum, it| sum + it)
    }

    /// Prints the figure and the range, and asserts that the one is in the other.
    #[track_caller]
    pub fn expect(&self, what: &str, figure: f64, range: std::ops::RangeInclusive<f64>) {
        println!("  {what}: {figure:.3} in {range:.3?}");
        assert!(
            range.contains(&figure),
            "{what} is not in {range:?}:\n{}",
            self.0
        );
    }
}
