//! The static that stands at each marked place in the source.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::slots;
use crate::thread_state::own_work;

/// One marked function or block.
pub struct Mark {
    /// 0 until it first runs in a recording.
    id: AtomicU32,
    name: Name,
}

enum Name {
    Given(&'static str),
    /// Gives the name of a type that was declared in the function.
    Around(fn() -> &'static str),
}

impl Mark {
    /// Named by the path of the function that `T` is declared in.
    pub const fn of<T>() -> Self {
        Self::new(Name::Around(std::any::type_name::<T>))
    }

    /// Named by the user.
    pub const fn named(name: &'static str) -> Self {
        Self::new(Name::Given(name))
    }

    const fn new(name: Name) -> Self {
        Self {
            id: AtomicU32::new(0),
            name,
        }
    }

    /// 0 if it has none yet.
    #[inline(always)]
    pub(super) fn known_id(&self) -> u32 {
        self.id.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn id(&self) -> u32 {
        match self.known_id() {
            0 => self.register(),
            id => id,
        }
    }

    #[cold]
    fn register(&self) -> u32 {
        let _own = own_work();
        let id = match self.name {
            Name::Given(name) => slots::named(name),
            Name::Around(type_name) => slots::named(&path_of(type_name())),
        };
        self.id.store(id, Relaxed);
        id
    }
}

/// The path of the function that a type is declared in, given the type's name.
pub fn path_of(type_name: &'static str) -> String {
    let path = type_name.rsplit_once("::").map_or(type_name, |it| it.0);
    let mut path = path.replace("::{{closure}}", "").replace("'_", "_");
    // Generic parameters show as placeholders, which say nothing.
    while path.contains("<_, ") {
        path = path.replace("<_, ", "<");
    }
    path.replace("<_>", "")
}

#[cfg(test)]
mod tests {
    use super::path_of;

    #[test]
    fn a_path_leaves_out_closures_and_placeholders() {
        assert_eq!(path_of("app::score::Here"), "app::score");
        assert_eq!(path_of("app::serve::{{closure}}::Here"), "app::serve");
        assert_eq!(
            path_of("app::Parser<'_, _, _>::parse::Here"),
            "app::Parser::parse"
        );
        assert_eq!(
            path_of("<app::A<_> as app::B<u8>>::f::Here"),
            "<app::A as app::B<u8>>::f"
        );
    }
}
