//! An HTTP service on tokio and hyper. A request updates a locked table, and answers with JSON.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use http_body_util::Full;
use hyper::Response;
use hyper::body::Bytes;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::meter;

#[derive(Default)]
struct Visits {
    total: u64,
    by_user: HashMap<String, u64>,
}

/// Serves on a free loopback port, which it reports, until stdin closes.
pub fn serve() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    println!("port={}", listener.local_addr().unwrap().port());
    runtime.spawn(accept(listener));
    std::io::stdin().lines().for_each(drop);
    println!("threads={}", meter::status("Threads"));
}

async fn accept(listener: TcpListener) {
    let visits = Arc::new(Mutex::new(Visits::default()));
    loop {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        let visits = Arc::clone(&visits);
        let service =
            service_fn(move |_| std::future::ready(Ok::<_, Infallible>(respond(&visits))));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn respond(visits: &Mutex<Visits>) -> Response<Full<Bytes>> {
    let (user, count) = {
        let mut visits = visits.lock().unwrap();
        visits.total += 1;
        let user = format!("user-{}", visits.total % 10_000);
        let count = visits.by_user.entry(user.clone()).or_default();
        *count += 1;
        (user, *count)
    };
    let order = |id: u64| json!({ "id": id, "item": format!("item-{id}"), "price": id as f64 * 1.25, "tags": ["new", "paid"] });
    let orders: Vec<Value> = (count..count + 20).map(order).collect();
    Response::new(
        json!({ "user": user, "visits": count, "orders": orders })
            .to_string()
            .into(),
    )
}
