//! Spans of `tracing` as marks.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use rustc_hash::FxBuildHasher;
use tracing_core::span::{Attributes, Id};
use tracing_core::{Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::mark::id_cache::IdCache;
use crate::mark::resumable::Resumable;
use crate::mark::{mode, slots, spans};
use crate::thread_state::own_work;

const INDEX_BITS: u32 = 9;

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
pub struct Layer {
    /// Spans' calls, by a hash of the span's id. Where the place was taken, or nothing recorded as
    /// the span was made, its call is among its extensions, which cost more than all the rest.
    index: Box<[Place]>,
}

#[derive(Default)]
#[repr(align(64))]
struct Place {
    /// 0 if it is free.
    span: AtomicU64,
    call: AtomicU32,
}

/// Ends the span's call when the registry drops it.
struct Extension(&'static Resumable);

impl Drop for Extension {
    fn drop(&mut self) {
        spans::close(self.0);
    }
}

impl Default for Layer {
    fn default() -> Self {
        Self::new()
    }
}

impl Layer {
    /// It does nothing while nothing records.
    pub fn new() -> Self {
        let _own = own_work();
        slots::note_layer();
        let index = (0..1 << INDEX_BITS).map(|_| Place::default()).collect();
        Self { index }
    }

    #[inline]
    fn place_of(&self, id: &Id) -> &Place {
        // The registry counts reuses in an id's top bits. Without them, a thread keeps to a few places.
        let hash = (id.into_u64() << 16).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.index[(hash >> (u64::BITS - INDEX_BITS)) as usize]
    }
}

impl Place {
    #[inline]
    fn call_of(&self, id: &Id) -> Option<&'static Resumable> {
        let is_here = self.span.load(Relaxed) == id.into_u64();
        Resumable::numbered(is_here.then(|| self.call.load(Relaxed))?)
    }
}

#[inline]
fn new_call(span: &'static Metadata<'static>) -> &'static Resumable {
    static MARKS: IdCache = IdCache::new();
    let hash = FxBuildHasher.hash_one(std::ptr::from_ref(span).addr());
    Resumable::new(MARKS.get(hash).unwrap_or_else(|| {
        let _own = own_work();
        let mark = slots::named(&format!("{}::{}", span.target(), span.name()));
        MARKS.insert(hash, mark);
        mark
    }))
}

#[cold]
fn call_in_extensions<S>(id: &Id, context: Context<'_, S>) -> Option<&'static Resumable>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let span = context.span(id)?;
    let _own = own_work();
    let mut extensions = span.extensions_mut();
    if extensions.get_mut::<Extension>().is_none() {
        extensions.insert(Extension(new_call(span.metadata())));
    }
    extensions.get_mut::<Extension>().map(|it| it.0)
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        let place = self.place_of(id);
        let claim = || {
            place
                .span
                .compare_exchange(0, id.into_u64(), Acquire, Relaxed)
        };
        // No other thread knows the id yet, so none sees it here before its call.
        if mode::is_recording() && claim().is_ok() {
            let call = new_call(attributes.metadata());
            place.call.store(call.number(), Relaxed);
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if mode::is_recording()
            && let Some(call) =
                (self.place_of(id).call_of(id)).or_else(|| call_in_extensions(id, context))
        {
            spans::enter(call, id.into_u64());
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        spans::leave(id.into_u64());
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        // Where leaving a span drops its last reference, this comes before `on_exit`.
        spans::leave(id.into_u64());
        let place = self.place_of(&id);
        if let Some(call) = place.call_of(&id) {
            place.span.store(0, Release);
            spans::close(call);
        }
    }
}
