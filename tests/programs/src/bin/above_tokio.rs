//! An async `main` with the attribute above tokio's.

#[profiled::profiled(time = "time.json")]
#[tokio::main(worker_threads = 2)]
async fn main() -> Result<(), tokio::task::JoinError> {
    profiled::mark!("across_await");
    tokio::spawn(task()).await
}

#[profiled::profiled]
async fn task() {}
