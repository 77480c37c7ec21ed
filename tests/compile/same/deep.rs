//! A chain of async functions, which rustc follows to its end to prove the outermost `Send`.

macro_rules! chain {
    ($last:ident) => {};
    ($callee:ident $caller:ident $($rest:ident)*) => {
        #[cfg_attr(marked, profiled::profiled)]
        async fn $caller() -> u32 {
            $callee().await + 1
        }
        chain!($caller $($rest)*);
    };
}

async fn f0() -> u32 {
    std::future::ready(1).await
}

chain!(f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 f16 f17);

fn main() {
    fn send<T: Send>(value: T) -> T {
        value
    }
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    print!("{:?}", std::pin::pin!(send(f17())).poll(&mut context));
}
