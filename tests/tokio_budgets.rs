//! A budget on a `#[tokio::test]` counts the test's own polls, in either order of the attributes.
#![cfg(all(target_os = "linux", feature = "record"))]

use std::hint::black_box;

use profiled::profiled;

#[profiled(max_allocs = 0)]
#[tokio::test]
async fn above_it_leaves_out_the_runtime() {
    std::future::ready(()).await;
}

#[tokio::test]
#[profiled(max_allocs = 0)]
async fn below_it_leaves_out_the_runtime() {
    std::future::ready(()).await;
}

#[tokio::test]
#[profiled(max_allocs = 0)]
#[should_panic = "over the allocation budget"]
async fn it_sees_the_polls() {
    black_box(Box::new(1));
}
