//! The stacks of sleeping threads, read through `/proc` so that no system call is interrupted.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use super::code::Code;
use super::context;
use super::unwinder::Start;
use crate::capture::walk::{Activity, Unreadable, Walk};
use crate::sys::arch::{Registers, instructions};
use crate::sys::descriptor::Descriptor;

const PAGE: usize = 4096;

/// Looks at threads from outside. Its reads can't fault, even if the thread exits meanwhile.
#[derive(Default)]
pub struct Sleepers {
    memory: Option<Descriptor<File>>,
    /// The last page read of the stack being walked, and its address.
    page: RefCell<Option<(u64, [u8; PAGE])>>,
}

impl Sleepers {
    /// Calls `take` with the thread's stack, unless the thread is running. The stack is right only
    /// if the thread has not run by the time that this returns.
    pub fn look(
        &mut self,
        tid: u32,
        take: &mut dyn FnMut(Walk<'_>),
    ) -> Result<Activity, Unreadable> {
        let mut line = [0; 256];
        let file = Descriptor::reading(format!("/proc/self/task/{tid}/syscall"));
        let length = file
            .and_then(|it| it.get()?.read(&mut line))
            .map_err(|_| Unreadable)?;
        let Some((activity, registers)) = parse(&String::from_utf8_lossy(&line[..length])) else {
            return Ok(Activity::Running);
        };
        if self.memory.as_ref().is_none_or(|it| it.get().is_err()) {
            self.memory = Some(Descriptor::reading("/proc/self/mem").map_err(|_| Unreadable)?);
        }
        *self.page.get_mut() = None;
        let mut frames = Vec::new();
        let walked = context::with_retries(|taken| {
            let code = taken.unwinder.code();
            let repair = |registers: &mut Registers| self.recover_frame_pointer(&code, registers);
            let start = Start {
                registers,
                context: None,
            };
            let read = &mut |address| self.word(address);
            let walk = taken.unwinder.walk(taken.stack, start, read, repair);
            frames.extend(walk.frames);
            Walk {
                frames: &[],
                ..walk
            }
        });
        take(Walk {
            frames: &frames,
            ..walked.unwrap_or(Walk::NONE)
        });
        Ok(activity)
    }

    fn read(&self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.memory
            .as_ref()
            .ok_or(io::ErrorKind::NotFound)?
            .get()?
            .read_exact_at(into, address)
    }

    fn word(&self, address: u64) -> Result<u64, ()> {
        let offset = address as usize % PAGE;
        let start = address - offset as u64;
        let mut cached = self.page.borrow_mut();
        let (_, page) = match &mut *cached {
            Some(page) if page.0 == start => page,
            other => {
                let mut page = [0; PAGE];
                self.read(start, &mut page).map_err(drop)?;
                other.insert((start, page))
            }
        };
        page[offset..]
            .first_chunk()
            .map(|it| u64::from_ne_bytes(*it))
            .ok_or(())
    }

    /// The kernel tells no frame pointer, and std's functions need theirs. It points just below a
    /// return address, no lower than the function's prologue implies.
    fn recover_frame_pointer(&self, code: &Code, registers: &mut Registers) -> bool {
        if registers.fp != Registers::UNKNOWN {
            return false;
        }
        let mut before = vec![0; 2 * PAGE];
        let readable = self
            .read(
                registers.pc.saturating_sub(before.len() as u64),
                &mut before,
            )
            .is_ok();
        let size = if readable {
            instructions::least_frame_size(&before)
        } else {
            0
        };
        let lowest = registers.sp.saturating_add(size);
        let mut candidates = (0..1024).map(|slot| lowest.wrapping_add(8 * slot));
        let found =
            candidates.find(|it| self.word(it.wrapping_add(8)).is_ok_and(|it| code.holds(it)));
        found.inspect(|&it| registers.fp = it).is_some()
    }
}

/// The line is `running`, or a system call's number (-1 in a page fault), its arguments, and then
/// the stack pointer and the program counter.
fn parse(line: &str) -> Option<(Activity, Registers)> {
    let mut fields = line.split_ascii_whitespace();
    let activity = match fields.next()?.parse().ok()? {
        libc::SYS_futex | libc::SYS_wait4 | libc::SYS_waitid => Activity::Waiting,
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Activity::Sleeping,
        libc::SYS_rt_sigsuspend | libc::SYS_rt_sigtimedwait => Activity::Sleeping,
        _ => Activity::Io,
    };
    let mut last = || u64::from_str_radix(fields.next_back()?.strip_prefix("0x")?, 16).ok();
    let (pc, sp) = (last()?, last()?);
    Some((activity, Registers::asleep(pc, sp)))
}
