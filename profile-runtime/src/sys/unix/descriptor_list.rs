//! Which descriptors are ours. The list takes no lock, because a forked child walks it.

use std::os::fd::RawFd;
use std::sync::Once;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicU64};
use std::{iter, mem, process, ptr};

/// The values of [`Entry::number`] for an entry that no one has, and for one with no descriptor.
const FREE: RawFd = -2;
const CLOSED: RawFd = -1;

/// Linux keeps a signal with each opening of a file, and sends it only on request. Setting it tells
/// our opening of a directory from the program's opening of the same one.
const F_SETSIG: i32 = 10;
const F_GETSIG: i32 = 11;
const TAG: i32 = libc::SIGWINCH;

/// The newest entry. Entries are reused, and never freed.
static FIRST: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());

/// The file that a descriptor leads to.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    device: u64,
    inode: u64,
    pub is_socket: bool,
}

impl Identity {
    /// `None` if the number is not open.
    pub(super) fn of(number: RawFd) -> Option<Self> {
        // SAFETY: a zeroed `stat` is valid, and the call only writes to it.
        let file = unsafe {
            let mut file: libc::stat = mem::zeroed();
            (libc::fstat(number, &mut file) == 0).then_some(file)?
        };
        Some(Self {
            device: file.st_dev as _,
            inode: file.st_ino,
            is_socket: file.st_mode & libc::S_IFMT == libc::S_IFSOCK,
        })
    }
}

/// One descriptor. Its owner writes the other fields before `number`; anyone may set that to `CLOSED`.
#[derive(Default)]
pub(super) struct Entry {
    number: AtomicI32,
    device: AtomicU64,
    inode: AtomicU64,
    /// What [`tag_of`] gave once the tag was set.
    tag: AtomicI32,
    /// The process that opened it.
    pid: AtomicU32,
    next: AtomicPtr<Entry>,
}

impl Entry {
    /// Lists a descriptor that has just been opened.
    pub(super) fn add(number: RawFd, identity: Identity) -> &'static Self {
        static WATCH_FORKS: Once = Once::new();
        // SAFETY: the handler only touches atomics and makes system calls that a child may make.
        WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
        // The number was free, so the program has closed any earlier descriptor that had it.
        entries().for_each(|earlier| _ = earlier.replace(number, CLOSED));
        if cfg!(target_os = "linux") {
            // SAFETY: the command only sets a number, which is unused without `O_ASYNC`.
            unsafe { libc::fcntl(number, F_SETSIG, TAG) };
        }
        let reused = entries().find(|entry| entry.replace(FREE, CLOSED));
        let entry = reused.unwrap_or_else(Self::allocate);
        entry.device.store(identity.device, Relaxed);
        entry.inode.store(identity.inode, Relaxed);
        entry.tag.store(tag_of(number), Relaxed);
        entry.pid.store(process::id(), Relaxed);
        entry.number.store(number, Release);
        entry
    }

    /// The descriptor, if it is still ours.
    pub(super) fn number(&self) -> Option<RawFd> {
        let number = Some(self.number.load(Acquire)).filter(|&it| it >= 0)?;
        let now = Identity::of(number)?;
        let is_same = now.device == self.device.load(Relaxed)
            && now.inode == self.inode.load(Relaxed)
            && tag_of(number) == self.tag.load(Relaxed);
        is_same.then_some(number)
    }

    /// Gives the entry up. The caller closes the descriptor, if that is still ours.
    pub(super) fn remove(&self) -> Option<RawFd> {
        let number = self.number();
        self.number.store(FREE, Release);
        number
    }

    fn replace(&self, old: RawFd, new: RawFd) -> bool {
        (self.number.compare_exchange(old, new, AcqRel, Relaxed)).is_ok()
    }

    fn allocate() -> &'static Self {
        let entry: &Self = Box::leak(Box::default());
        entry.number.store(CLOSED, Relaxed);
        let _ = FIRST.fetch_update(AcqRel, Acquire, |first| {
            entry.next.store(first, Relaxed);
            Some(ptr::from_ref(entry).cast_mut())
        });
        entry
    }
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    // SAFETY: a link is null, or leads to an entry that is never freed.
    let follow = |link: &AtomicPtr<Entry>| unsafe { link.load(Acquire).as_ref() };
    iter::successors(follow(&FIRST), move |entry| follow(&entry.next))
}

fn tag_of(number: RawFd) -> i32 {
    if !cfg!(target_os = "linux") {
        return 0;
    }
    // SAFETY: the command only reads a number.
    unsafe { libc::fcntl(number, F_GETSIG) }
}

/// Closes what the child has inherited. An earlier fork handler may have opened more, which stays.
extern "C" fn in_child() {
    for entry in entries().filter(|entry| entry.pid.load(Relaxed) != process::id()) {
        if let Some(number) = entry.number() {
            entry.number.store(CLOSED, Release);
            // SAFETY: the descriptor is ours, and its owner now finds it closed.
            unsafe { libc::close(number) };
        }
    }
}
