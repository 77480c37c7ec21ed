//! Keeps two live recordings, in one process or two, from sharing a file.
//!
//! A claim is a kernel object named after the file. It leaves nothing on disk, and ends with a
//! process that is killed.

use std::os::windows::io::{HandleOrNull, OwnedHandle};
use std::path::Path;
use std::{fs, ptr};

use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, GetLastError};
use windows_sys::Win32::System::Threading::CreateEventW;

/// The right to one name in one directory, until dropped.
pub(crate) struct Claim {
    /// `None` where no claim can be made or seen.
    _object: Option<OwnedHandle>,
}

impl Claim {
    /// `None` if another recording has the name. All builds of all programs agree on `hash`.
    pub(crate) fn take(path: &Path, hash: fn(&[u8]) -> i64) -> Option<Self> {
        let directory = path.parent().and_then(|it| fs::canonicalize(it).ok());
        let whole = directory
            .unwrap_or_default()
            .join(path.file_name().unwrap_or_default());
        let hash = hash(whole.to_string_lossy().to_lowercase().as_bytes());
        let name: Vec<_> = format!("Local\\profiled-{hash:016x}\0")
            .encode_utf16()
            .collect();
        // SAFETY: the name ends in a zero, and the result is null or a handle that nothing else owns.
        let (object, existed) = unsafe {
            let object = CreateEventW(ptr::null(), 0, 0, name.as_ptr());
            let existed = GetLastError() == ERROR_ALREADY_EXISTS;
            (HandleOrNull::from_raw_handle(object), existed)
        };
        let _object = object.try_into().ok();
        (!existed).then_some(Self { _object })
    }

    /// False once the directory has been deleted. The claim is given up then.
    pub(crate) fn covers(&mut self, path: &Path) -> bool {
        let exists = path.parent().is_some_and(Path::is_dir);
        self._object.take_if(|_| !exists);
        exists
    }
}
