use profiled::profiled;

#[profiled(cpu mem)]
//~ mem => with commas between them
pub fn no_comma() {}

#[profiled(= 3)]
//~ = => expected `name`, `name = value` or a spec in a string
pub fn no_name() {}

#[profiled(42)]
//~ 42 => expected a spec in a string
pub fn number() {}

#[profiled(name = "a", name = "b")]
//~ name => `name` is given twice
pub fn twice() {}

#[profiled(name = " ")]
//~ " " => `name` takes a string that is not empty
pub fn blank_name() {}

#[profiled(skip = true)]
//~ true => `skip` takes no value
pub fn flag_with_value() {}

#[profiled(crate = "profiled")]
//~ "profiled" => `crate` takes the path
pub fn crate_as_string() {}

#[profiled(allocator = Arena::new())]
//~ Arena => write `allocator = false`
pub fn allocator_expression() {}

#[profiled(max_allocs = "few")]
//~ "few" => takes a whole number
pub fn count() {}

#[profiled(max_bytes = "1 parsec")]
//~ "1 parsec" => takes a size
pub fn size() {}

#[profiled(max_alocs = 0)]
//~ max_alocs => did you mean `max_allocs`?
pub fn misspelt() {}

#[profiled(cpu = OUTPUT)]
//~ OUTPUT => use `profiled::start`
pub fn constant_target() {}

#[profiled(hz = 10 * 100)]
//~ 10 => takes one literal or word
pub fn arithmetic() {}

/// The items stay, so their callers get no error.
pub fn caller() {
    no_comma();
    misspelt();
}
