//! Calls marked with `puffin`. A thread of its own packs the frames and writes them to a file.

use std::fs::File;
use std::io::BufWriter;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use puffin::{FrameData, FrameSinkId, GlobalProfiler};
use workloads::calls::{call_in_batches, step};

#[inline(never)]
fn marked(value: u64) -> u64 {
    puffin::profile_function!();
    step(value)
}

async fn marked_async(value: u64) -> u64 {
    puffin::profile_function!();
    step(value)
}

/// Only a thread's outermost scope takes the global lock, so the calls go inside one.
fn frame(calls: &dyn Fn()) {
    {
        puffin::profile_scope!("frame");
        calls();
    }
    GlobalProfiler::lock().new_frame();
}

fn start() -> (FrameSinkId, JoinHandle<usize>) {
    let (send, frames) = mpsc::channel::<Arc<FrameData>>();
    let writer = thread::spawn(move || {
        let mut file = BufWriter::new(File::create("frames.puffin").unwrap());
        let write = |frame: Arc<FrameData>| {
            frame.write_into(None, &mut file).unwrap();
            frame.meta().num_scopes
        };
        frames.into_iter().map(write).sum()
    });
    puffin::set_scopes_on(true);
    (
        GlobalProfiler::lock().add_sink(Box::new(move |frame| send.send(frame).unwrap())),
        writer,
    )
}

fn stop((sink, writer): (FrameSinkId, JoinHandle<usize>)) {
    drop(GlobalProfiler::lock().remove_sink(sink));
    let scopes = writer.join().unwrap() as u64;
    let batch = workloads::calls::BATCH;
    println!("delivered={}", scopes / (batch + 1) * batch);
}

fn main() {
    workloads::under(start, stop, || call_in_batches(frame, marked, marked_async));
}
