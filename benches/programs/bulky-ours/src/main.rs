//! A binary with much debug info, under `profiled::start(spec)`.

fn main() {
    workloads::under(
        || profiled::start(workloads::setting::<String>("spec").as_str()).unwrap(),
        drop,
        || bulky::work(workloads::setting("items")),
    );
}
