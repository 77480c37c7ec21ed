//! What the programs of `pprof` and of its fork `rpprof` share.

/// Defines `start` and `stop` for either crate, as their READMEs advise: with the blocklist.
#[macro_export]
macro_rules! cpu_profiler {
    ($peer:ident) => {
        fn start() -> $peer::ProfilerGuard<'static> {
            $peer::ProfilerGuardBuilder::default()
                .frequency(workloads::setting("hz"))
                .blocklist(&["libc", "libgcc", "pthread", "vdso"])
                .build()
                .unwrap()
        }

        /// Writes `cpu.pprof`, and returns how many samples it holds.
        fn stop(guard: $peer::ProfilerGuard) -> isize {
            use $peer::protos::Message;
            let report = guard.report().build().unwrap();
            drop(guard);
            std::fs::write("cpu.pprof", report.pprof().unwrap().encode_to_vec()).unwrap();
            report.data.values().sum()
        }
    };
}
