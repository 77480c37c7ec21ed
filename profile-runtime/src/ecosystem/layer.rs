//! Spans of `tracing` as marks.

use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;
use tracing_core::span::Id;
use tracing_core::{Metadata, Subscriber, callsite};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::mark::visits::{self, Visits};
use crate::mark::{mode, slots};
use crate::thread_state::own_work;

/// A `tracing` layer that makes each span a mark, named `target::name`.
///
/// A span is one call, from when it is first entered until it is last left, and is busy while it is
/// entered. In a trace, each time that it is entered is a slice.
///
/// ```
/// # use profiled_runtime as profiled;
/// use tracing_subscriber::layer::SubscriberExt;
///
/// let subscriber = tracing_subscriber::registry().with(profiled::Layer::new());
/// ```
#[derive(Default)]
pub struct Layer {
    marks: RwLock<FxHashMap<callsite::Identifier, u32>>,
}

impl Layer {
    /// It does nothing while nothing records.
    pub fn new() -> Self {
        Self::default()
    }

    fn mark_of(&self, span: &Metadata<'_>) -> u32 {
        let known = self
            .marks
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&span.callsite())
            .copied();
        known.unwrap_or_else(|| {
            let mark = slots::named(&format!("{}::{}", span.target(), span.name()));
            self.marks
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(span.callsite(), mark);
            mark
        })
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = mode::is_recording().then(|| context.span(id)).flatten() else {
            return;
        };
        let mut extensions = span.extensions_mut();
        if extensions.get_mut::<Visits>().is_none() {
            let _own = own_work();
            extensions.insert(Visits::new(self.mark_of(span.metadata())));
        }
        extensions
            .get_mut::<Visits>()
            .into_iter()
            .for_each(|it| it.enter(id.into_u64()));
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(visit) = visits::leave(id.into_u64())
            && let Some(span) = context.span(id)
        {
            span.extensions_mut()
                .get_mut::<Visits>()
                .into_iter()
                .for_each(|it| it.add(&visit));
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if let Some(span) = mode::is_recording().then(|| context.span(&id)).flatten() {
            span.extensions()
                .get::<Visits>()
                .into_iter()
                .for_each(Visits::close);
        }
    }
}
