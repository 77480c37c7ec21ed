use profiled::{profile, profiled};

#[profiled(mem, cpuu)]
//~ cpuu => did you mean `cpu`?
pub fn kind() {}

#[profiled(quiet, "mem,trcae:run.trace")]
//~ "mem,trcae:run.trace" => did you mean `trace`?
pub fn kind_in_a_string() {}

#[profiled(cpu, hz = 0)]
//~ hz => from 1 to 10000
pub fn range() {}

#[profiled(mem, hz = 100)]
//~ hz => has no effect without `cpu`
pub fn meaningless() {}

#[profiled(cpu, every = 1s, duration = "2s")]
//~ duration => longer than the period
pub fn contradictory() {}

#[profiled(cpu = "{pdi}.pprof")]
//~ cpu => did you mean `{pid}`?
pub fn placeholder() {}

pub mod binary {
    #[profiled::profiled(cpu, memm)]
    //~ memm => did you mean `mem`?
    pub fn main() {}
}

pub fn statements() {
    profile!("cpu,lcok");
    //~ "cpu,lcok" => did you mean `lock`?
    profile!("cpu:\"open");
    //~ "cpu:\"open" => never closed
}
