//! What the programs of `pprof`, of its fork `rpprof` and of `jemalloc_pprof` share.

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

/// Declares jemalloc the allocator, and defines `write_heap_profile`.
#[macro_export]
macro_rules! heap_profiler {
    () => {
        #[global_allocator]
        static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

        fn write_heap_profile() {
            let control = jemalloc_pprof::PROF_CTL
                .as_ref()
                .expect("jemalloc's profiler is off");
            let mut control = control.blocking_lock();
            assert!(control.activated());
            std::fs::write("heap.pprof", control.dump_pprof().unwrap()).unwrap();
        }
    };
}
