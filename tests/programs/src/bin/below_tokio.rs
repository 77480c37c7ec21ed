//! An async `main` with the attribute below tokio's.

#[tokio::main(worker_threads = 2)]
#[profiled::profiled(time = "time.json")]
async fn main() -> Result<(), tokio::task::JoinError> {
    profiled::mark!("across_await");
    tokio::spawn(task()).await
}

#[profiled::profiled]
async fn task() {}
