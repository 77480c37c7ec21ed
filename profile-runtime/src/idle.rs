//! What expansions call on a platform that can't record. A macro doesn't know the target, so the
//! calls are there whenever the `record` feature is.
#![allow(missing_docs)]

use std::fmt::Display;
use std::sync::Once;

pub struct Mark;

impl Mark {
    pub const fn of<Here>() -> Self {
        Self
    }

    pub const fn named(_name: &'static str) -> Self {
        Self
    }

    pub fn call(&self) {}

    pub fn future<F>(&self, future: F) -> F {
        future
    }
}

#[derive(Default)]
pub struct Block;

impl Block {
    pub const fn new() -> Self {
        Self
    }

    pub fn mark(&mut self, _mark: &Mark) {}

    pub fn label(&mut self, _key: &str, _value: &dyn Display) {}
}

/// Says once that its kinds are skipped.
pub struct Site(&'static str, Once);

impl Site {
    pub const fn of<Here>(spec: &'static str) -> Self {
        Self(spec, Once::new())
    }

    pub fn enter(&self) {
        self.1
            .call_once(|| drop(crate::guard::start_lenient(self.0)));
    }

    pub fn future<F>(&self, future: F) -> F {
        self.enter();
        future
    }
}

/// Fails, as a budget that passed unchecked would be a test that can't fail.
pub struct Budget;

impl Budget {
    pub fn new(_max_allocs: Option<u64>, _max_bytes: Option<u64>) -> Self {
        Self
    }

    #[track_caller]
    pub fn call(self) {
        panic!("the allocation budget can't be checked on this platform; put it under `cfg_attr`");
    }

    #[track_caller]
    pub fn future<F>(self, future: F) -> F {
        self.call();
        future
    }
}

pub fn carried<F>(future: F) -> F {
    future
}
