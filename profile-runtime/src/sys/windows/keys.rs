//! With MinGW, std's thread-locals call `TlsGetValue`, which resets the program's `GetLastError`.
//! This macro takes the place of std's in the whole crate, and puts the error back.

use std::cell::Cell;
use std::thread::{AccessError, LocalKey};

use super::os::keep_errno;

macro_rules! thread_local {
    ($($(#[$note:meta])* $vis:vis static $name:ident: $kind:ty = const $value:block);* $(;)?) => {
        $(
            $(#[$note])*
            $vis static $name: $crate::sys::keys::Key<$kind> = {
                std::thread_local!(static INNER: $kind = const $value);
                $crate::sys::keys::Key(&INNER)
            };
        )*
    };
}

pub(crate) struct Key<T: 'static>(pub(crate) &'static LocalKey<T>);

impl<T> Key<T> {
    #[inline]
    pub(crate) fn with<R>(&self, work: impl FnOnce(&T) -> R) -> R {
        let _errno = keep_errno();
        self.0.with(work)
    }

    #[inline]
    pub(crate) fn try_with<R>(&self, work: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        let _errno = keep_errno();
        self.0.try_with(work)
    }
}

impl<T: Copy> Key<Cell<T>> {
    #[inline]
    pub(crate) fn get(&self) -> T {
        self.with(Cell::get)
    }

    #[inline]
    pub(crate) fn replace(&self, value: T) -> T {
        self.with(|it| it.replace(value))
    }

    #[inline]
    pub(crate) fn set(&self, value: T) {
        self.replace(value);
    }

    #[inline]
    pub(crate) fn take(&self) -> T
    where
        T: Default,
    {
        self.with(Cell::take)
    }
}
