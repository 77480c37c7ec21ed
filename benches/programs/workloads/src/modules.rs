// Included by the programs that need thousands of distinct functions.

/// A module of each name, with a copy of `$inside`. That defines `list`, and so does this.
macro_rules! modules {
    ($($name:ident)* => $inside:item) => {
        $(mod $name { $inside })*

        /// Adds every function.
        pub fn list(all: &mut Vec<fn(u64) -> u64>) {
            $($name::list(all);)*
        }
    };
}
