//! A few bytes that are kept with a file, outside its content: an extended attribute.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const NAME: &CStr = c"user.profiled";

/// Does nothing on a file system that has no place for a note.
pub(crate) fn write(path: &Path, note: &[u8]) {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else {
        return;
    };
    let (path, bytes) = (path.as_ptr(), note.as_ptr().cast());
    // SAFETY: both names end in a zero, and the note is as long as we say.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::lsetxattr(path, NAME.as_ptr(), bytes, note.len(), 0);
        #[cfg(target_os = "macos")]
        libc::setxattr(
            path,
            NAME.as_ptr(),
            bytes,
            note.len(),
            0,
            libc::XATTR_NOFOLLOW,
        );
    }
}

/// Empty if the file has no note, and an error if it can't have one.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let mut note = [0_u8; 128];
    let (path, bytes) = (path.as_ptr(), note.as_mut_ptr().cast());
    // SAFETY: both names end in a zero, and the buffer is as long as we say.
    #[cfg(target_os = "linux")]
    let (length, absent) = unsafe {
        (
            libc::getxattr(path, NAME.as_ptr(), bytes, note.len()),
            libc::ENODATA,
        )
    };
    // SAFETY: as above.
    #[cfg(target_os = "macos")]
    let (length, absent) = unsafe {
        (
            libc::getxattr(path, NAME.as_ptr(), bytes, note.len(), 0, 0),
            libc::ENOATTR,
        )
    };
    match usize::try_from(length).map_err(|_| io::Error::last_os_error()) {
        Err(error) if error.raw_os_error() == Some(absent) => Ok(Vec::new()),
        length => Ok(note[..length?].into()),
    }
}

/// When the process began, which `exec` doesn't change. With its ID, it tells it from all others.
#[cfg(target_os = "linux")]
pub(crate) fn process_start() -> Option<String> {
    use super::descriptor::read_text;
    let status = read_text("/proc/self/stat").ok()?;
    // Field 22. The second is a name in brackets, which may hold spaces.
    let ticks_since_boot = status.rsplit_once(") ")?.1.split(' ').nth(19)?;
    Some(read_text("/proc/sys/kernel/random/boot_id").unwrap_or_default() + ticks_since_boot)
}

/// When the process began, which `exec` doesn't change. With its ID, it tells it from all others.
#[cfg(target_os = "macos")]
pub(crate) fn process_start() -> Option<String> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: a zeroed `proc_bsdinfo` is valid, and the call writes no more than its size.
    let info = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let into = (&raw mut info).cast();
        let written = libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDTBSDINFO, 0, into, size);
        (written == size).then_some(info)?
    };
    Some(format!(
        "{}.{}",
        info.pbi_start_tvsec, info.pbi_start_tvusec
    ))
}
