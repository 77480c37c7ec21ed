#[path = "../../programs/src/executor.rs"]
mod executor;

#[cfg_attr(marked, profiled::profiled)]
mod shapes {
    #![allow(clippy::all)]

    use crate::executor::pause;
    use std::cell::Cell;
    use std::error::Error;
    use std::fmt::{Debug, Display};
    use std::future::{Future, ready};
    use std::panic::Location;
    use std::pin::Pin;

    pub const LIMIT: usize = if 1 < 2 { 3 } else { 4 };
    pub static TABLE: Point = Point { x: 1, y: 2 };
    pub type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

    pub struct Point {
        pub x: i32,
        pub y: i32,
    }

    pub struct Array<const N: usize>;

    impl<const N: usize> Array<N>
    where
        Array<{ 1 + 1 }>: Sized,
    {
        pub const SIZE: usize = { N };

        pub const fn size() -> usize {
            N
        }

        pub fn grow(self) -> Array<{ 2 + 2 }> {
            Array
        }
    }

    impl Point {
        pub fn new(x: i32) -> Self {
            Self { x, y: 0 }
        }

        pub async fn x_mut(&mut self) -> &mut i32 {
            &mut self.x
        }

        pub async fn boxed(mut self: Box<Self>, by: i32) -> Box<Self> {
            self.y += by;
            self
        }

        pub fn later(&mut self, early: bool) -> impl Future<Output = &mut i32> + Send {
            if early {
                return ready(&mut self.x);
            }
            ready(&mut self.y)
        }
    }

    pub trait Shape {
        async fn area(&self) -> i32;

        async fn double(&self) -> i32 {
            2 * self.area().await
        }
    }

    impl Shape for Point {
        async fn area(&self) -> i32 {
            self.x * self.y
        }
    }

    pub fn never() -> ! {
        std::process::exit(0)
    }

    pub async fn async_never() -> ! {
        pause().await;
        never()
    }

    pub async unsafe fn read(pointer: *const u8) -> u8 {
        unsafe { *pointer }
    }

    pub(crate) extern "C" fn foreign(x: i32) -> i32 { x + 1 }

    pub fn inner_attributes(unused: u8) -> u8 {
        //! Documented from the inside.
        #![allow(unused_variables)]
        const SEVEN: u8 = 7;
        SEVEN
    }

    pub fn opaque<F: Fn(u8) -> u8>(f: F, shown: impl Display) -> impl Fn(u8) -> String
    where
        F: Copy,
    {
        move |x| format!("{}{}", f(x), shown)
    }

    pub async fn async_opaque(text: &str) -> Result<(impl Debug, Vec<impl Fn() -> u8>), Box<dyn Error>> {
        Ok((text.parse::<u8>()?, vec![|| 1]))
    }

    pub fn patterns((a, b): (i32, i32), Point { x, .. }: Point, _: u8, &[c]: &[i32; 1]) -> i32 {
        a + b + x + c
    }

    pub async fn async_patterns(
        mut a: i32,
        #[cfg(any())] absent: u8,
        self::Point { x, ref mut y }: Point,
        #[allow(unused_variables)] unused: std::collections::HashMap<u8, u8>,
        mut r#in: i32,
    ) -> i32 {
        a += 1;
        *y += 1;
        r#in += 1;
        a + x + *y + r#in
    }

    pub fn fallible(text: &str) -> Result<u8, Box<dyn Error>> {
        if text.is_empty() {
            return Err("empty".into());
        }
        Ok(text.parse()?)
    }

    pub async fn coerced(early: bool) -> Box<dyn Display> {
        if early {
            return Box::new(1);
        }
        Box::new("late")
    }

    pub async fn not_sync(cell: Cell<u8>) -> u8 {
        pause().await;
        cell.get()
    }

    pub fn plain_future(x: u8) -> impl Future<Output = u8> + Send + 'static { async move { x } }

    pub fn cloneable_future() -> impl Future<Output = u8> + Clone {
        ready(3)
    }

    pub fn unpin_future() -> impl Future<Output = u8> + Unpin {
        ready(4)
    }

    pub fn boxed_future(text: &str) -> Pin<Box<dyn Future<Output = usize> + Send + '_>> {
        if text.is_empty() {
            return Box::pin(ready(99));
        }
        Box::pin(async move { text.len() })
    }

    pub fn aliased_future(depth: u8) -> Boxed<'static, u8> {
        use std::convert::identity;
        Box::pin(async move { if depth == 0 { 0 } else { identity(aliased_future(depth - 1).await + 1) } })
    }

    pub fn concrete_future() -> Pin<Box<std::future::Ready<u8>>> {
        Box::pin(ready(5))
    }

    macro_rules! same {
        ($type:ty) => { $type };
    }

    macro_rules! bail {
        ($error:expr) => { return ready(Err($error)) };
    }

    pub fn macro_type() -> same! {u8} {
        6
    }

    pub fn hidden_return(n: u8) -> impl Future<Output = Result<u8, u8>> {
        if n == 0 {
            bail!(0)
        }
        ready(Ok(n))
    }

    pub trait Described: Sized {
        fn described(self) -> &'static str {
            "no future"
        }
    }

    impl<T> Described for T {}

    pub fn pinned_but_no_future() -> Pin<Box<dyn Display>> {
        Box::pin(async { 1 }.described())
    }

    #[track_caller]
    pub fn caller_of_future() -> impl Future<Output = String> {
        ready(format!("{}", Location::caller()))
    }

    #[track_caller]
    pub fn caller() -> String {
        Location::caller().to_string()
    }

    pub fn own_line() -> u32 {
        line!()
    }
}

macro_rules! generate {
    ($(#[$attribute:meta])* $visibility:vis $name:ident($argument:ident: $type:ty) $body:block) => {
        $(#[$attribute])*
        $visibility async fn $name($argument: $type) -> $type $body
    };
}

generate!(#[cfg_attr(marked, profiled::profiled)] pub generated(x: u8) { x * 2 });

fn send<T: Send>(value: T) -> T {
    value
}

#[cfg_attr(marked, profiled::profiled(env))]
fn main() {
    use executor::block_on;
    use shapes::*;

    const SIZE: usize = Array::<2>::size() + Array::<3>::SIZE + LIMIT;
    let _: Array<4> = Array::<1>.grow();
    let mut point = *block_on(send(Box::new(Point::new(2)).boxed(3)));
    *block_on(point.x_mut()) += TABLE.y;
    *block_on(point.later(true)) += 1;
    *block_on(point.later(false)) += 2;
    println!("{} {}", SIZE, block_on(send(point.double())));
    println!("{}", block_on(unsafe { read(&9) }));
    println!("{}", foreign(1));
    println!("{}", inner_attributes(0));
    println!("{}", opaque(|x| x + 1, "!")(1));
    println!("{:?}", block_on(async_opaque("7")).map(|(number, calls)| (number, calls[0]())));
    println!("{}", patterns((1, 2), Point::new(3), 0, &[4]));
    println!("{}", block_on(async_patterns(1, point, Default::default(), 2)));
    println!("{:?}", [fallible(""), fallible("x"), fallible("1")]);
    println!("{} {}", block_on(coerced(true)), block_on(coerced(false)));
    println!("{}", block_on(send(not_sync(8.into()))));
    println!("{} {}", block_on(plain_future(2)), block_on(cloneable_future().clone()));
    println!("{} {}", block_on(&mut unpin_future()), block_on(concrete_future()));
    println!("{} {}", block_on(boxed_future("")), block_on(boxed_future("abc")));
    println!("{} {}", block_on(aliased_future(3)), block_on(generated(4)));
    println!("{} {}", caller(), own_line());
    println!("{} {}", macro_type(), pinned_but_no_future());
    println!("{:?} {:?}", block_on(hidden_return(0)), block_on(hidden_return(1)));
    println!("{}", block_on(caller_of_future()));
    block_on(async_never());
}
