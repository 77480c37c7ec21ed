//! The endpoints in the program's own server: `go tool pprof URL/debug/pprof/heap`.

use axum::{Router, routing::get};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let app = Router::new()
        .route("/", get(async || "hello"))
        .merge(profiled::router("rate=1")?);
    ecosystem::allocate_in_parallel();

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
