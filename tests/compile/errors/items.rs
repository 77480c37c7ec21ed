use profiled::profiled;

#[profiled]
//~ #[profiled] => goes on a function
pub struct Parser;

#[profiled]
pub const fn constant() {}
//~ const => a `const fn` can't be profiled

pub trait Parse {
    #[profiled]
    //~ #[profiled] => without a body
    fn parse(&self);
}

#[profiled]
#[unsafe(naked)]
//~ [unsafe(naked)] => a naked function
pub extern "C" fn naked() {
    core::arch::naked_asm!("ret")
}

#[profiled(skip, cpu)]
//~ cpu => takes no other argument
pub fn skipped() {}

#[profiled(env)]
//~ env => belongs on `main`
pub fn env() {}

#[profiled(allocator = false)]
//~ allocator => belongs on `main`
pub fn allocator() {}

#[profiled(cpu)]
//~ cpu => only marks the functions
impl Parser {}

#[profiled]
impl Parser {
    #[profiled(nmae = "x")]
    //~ nmae => did you mean `name`?
    pub fn member() {}
}

#[profiled(name = "module")]
//~ name => only marks the functions
pub mod module {}

pub mod binary {
    #[profiled::profiled(env, cpu)]
    //~ cpu => comes from `PROFILED`
    pub fn main() {}
}
