use std::process::ExitCode;

#[cfg(result)]
#[profiled::profiled]
fn main() -> Result<(), std::num::ParseIntError> {
    marked();
    "x".parse::<u8>()?;
    Ok(())
}

#[cfg(not(result))]
#[profiled::profiled(cpu = "out.pprof", quiet)]
fn main() -> ExitCode {
    marked();
    ExitCode::from(7)
}

#[profiled::profiled]
fn marked() {}
