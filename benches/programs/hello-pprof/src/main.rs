use pprof::protos::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let guard = pprof::ProfilerGuard::new(250)?;
    println!("Hello, world!");
    let profile = guard.report().build()?.pprof()?;
    Ok(std::fs::write("cpu.pprof", profile.encode_to_vec())?)
}
