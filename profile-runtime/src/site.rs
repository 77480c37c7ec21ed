//! One recording for all the calls of a function, or all the passes over a `profile!` literal.

use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Context, Poll};

use crate::guard::plans_despite;
use crate::recording::{self, Active, Calls};
use crate::sys::in_forked_child;
use crate::thread_state::{apart, own_work};

/// The `static` behind a function whose attribute names collectors. It starts at the first call.
pub struct Site {
    spec: &'static str,
    type_name: fn() -> &'static str,
    /// `None` inside if nothing is recorded.
    calls: OnceLock<Option<&'static Calls>>,
}

/// A call of a [`Site`], until dropped.
#[must_use]
pub struct Entry {
    _call: Option<Active>,
}

impl Site {
    /// `Here` is a type declared in the function, whose name tells the function's.
    pub const fn of<Here>(spec: &'static str) -> Self {
        Self {
            spec,
            type_name: std::any::type_name::<Here>,
            calls: OnceLock::new(),
        }
    }

    /// Begins a call on this thread.
    #[inline]
    pub fn enter(&'static self) -> Entry {
        Entry {
            _call: self.calls().map(|calls| calls.begin().on_this_thread()),
        }
    }

    /// Makes `future` a call, from its first poll until it completes or is dropped.
    #[inline]
    pub fn future<F: Future>(&'static self, future: F) -> Recorded<F> {
        Recorded {
            future,
            site: self,
            call: None,
        }
    }

    #[inline]
    fn calls(&self) -> Option<&'static Calls> {
        self.calls.get().copied().unwrap_or_else(|| self.start())
    }

    #[cold]
    fn start(&self) -> Option<&'static Calls> {
        if in_forked_child() {
            return None;
        }
        let _own = own_work();
        *self.calls.get_or_init(|| {
            apart(|| {
                let plans = plans_despite("", profiled_spec::parse_lenient(self.spec));
                if plans.is_empty() {
                    return None;
                }
                recording::start_for_function(plans, crate::mark::path_of((self.type_name)()))
            })
        })
    }
}

pin_project_lite::pin_project! {
    /// See [`Site::future`].
    #[must_use = "a future does nothing until it is awaited"]
    pub struct Recorded<F> {
        // Dropped first, so that a cancelled future's cleanup is recorded.
        #[pin]
        future: F,
        site: &'static Site,
        call: Option<Active>,
    }
}

impl<F: Future> Future for Recorded<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if this.call.is_none() {
            *this.call = this.site.calls().map(Calls::begin);
        }
        let here = this.call.as_ref().and_then(Active::here);
        let poll = this.future.poll(context);
        drop(here);
        if poll.is_ready() {
            *this.call = None;
        }
        poll
    }
}
