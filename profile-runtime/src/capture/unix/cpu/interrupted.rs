//! The registers and the stack of the code that a signal interrupted, and a module's unwind tables,
//! as each system gives them. All but `sections` runs in the handler: it never allocates.

pub use system::{Stack, registers, sections};

#[cfg(target_os = "macos")]
mod system {
    use std::ops::Range;

    use findshlibs::{Segment, SharedLibrary, TargetSharedLibrary};
    use framehop::{ExplicitModuleSectionInfo, UnwindRegsNative};

    /// The program counter, and the rest.
    pub fn registers(context: &libc::ucontext_t) -> (u64, UnwindRegsNative) {
        // SAFETY: the kernel points this at the saved state, which outlives the handler.
        let saved = unsafe { &(*context.uc_mcontext).__ss };
        #[cfg(target_arch = "x86_64")]
        return (
            saved.__rip,
            UnwindRegsNative::new(saved.__rip, saved.__rsp, saved.__rbp),
        );
        #[cfg(target_arch = "aarch64")]
        {
            // System libraries sign their return addresses.
            let mask = framehop::aarch64::PtrAuthMask::new_24_40();
            let rest =
                UnwindRegsNative::new_with_ptr_auth_mask(mask, saved.__lr, saved.__sp, saved.__fp);
            (mask.strip_ptr_auth(saved.__pc), rest)
        }
    }

    /// What can be read of the calling thread's stack: nothing, if `sp` is on a coroutine's.
    pub struct Stack(Range<u64>);

    impl Stack {
        pub fn above(sp: u64) -> Self {
            // SAFETY: the thread is live, and asking about itself takes no lock.
            let (end, size) = unsafe {
                let thread = libc::pthread_self();
                (
                    libc::pthread_get_stackaddr_np(thread) as u64,
                    libc::pthread_get_stacksize_np(thread) as u64,
                )
            };
            Self(if end.wrapping_sub(sp) < size {
                sp..end
            } else {
                0..0
            })
        }

        pub fn read(&self, address: u64) -> Option<u64> {
            let is_inside = self.0.contains(&address) && address.is_multiple_of(8);
            // SAFETY: the word is aligned, and in the used part of this thread's stack.
            is_inside.then(|| unsafe { (address as *const u64).read_volatile() })
        }
    }

    /// # Safety
    /// The module must never be unloaded.
    pub unsafe fn sections(
        module: &TargetSharedLibrary<'_>,
    ) -> Option<ExplicitModuleSectionInfo<&'static [u8]>> {
        let text = module.segments().find(Segment::is_code)?;
        let start = text.actual_virtual_memory_address(module).0 as *const u8;
        // SAFETY: `__TEXT` is readable and never written, and the caller vouches that it stays.
        super::super::mach_o::sections(unsafe { std::slice::from_raw_parts(start, text.len()) })
    }
}

/// Only for testing the portable collectors.
#[cfg(target_os = "linux")]
mod system {
    use findshlibs::{Segment, SharedLibrary, TargetSharedLibrary};
    use framehop::{ExplicitModuleSectionInfo, UnwindRegsNative};

    pub fn registers(context: &libc::ucontext_t) -> (u64, UnwindRegsNative) {
        let saved = &context.uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        {
            let [pc, sp, fp] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
                .map(|it| saved.gregs[it as usize] as u64);
            (pc, UnwindRegsNative::new(pc, sp, fp))
        }
        #[cfg(target_arch = "aarch64")]
        (
            saved.pc,
            UnwindRegsNative::new(saved.regs[30], saved.sp, saved.regs[29]),
        )
    }

    pub struct Stack;

    impl Stack {
        pub fn above(_sp: u64) -> Self {
            Self
        }

        pub fn read(&self, address: u64) -> Option<u64> {
            let mut word = 0u64;
            let span = |iov_base| libc::iovec {
                iov_base,
                iov_len: 8,
            };
            let (to, from) = (span((&raw mut word).cast()), span(address as _));
            // SAFETY: the kernel checks the source, and the destination is a live word.
            let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
            (read == 8).then_some(word)
        }
    }

    /// # Safety
    /// The module must never be unloaded.
    pub unsafe fn sections(
        module: &TargetSharedLibrary<'_>,
    ) -> Option<ExplicitModuleSectionInfo<&'static [u8]>> {
        let bias = module.virtual_memory_bias().0 as u64;
        let mut segments = module.segments();
        let index = segments
            .find(|it| it.name() == "GNU_EH_FRAME")?
            .stated_virtual_memory_address();
        let holder = module
            .segments()
            .find(|it| it.is_load() && it.contains_svma(index))?;
        let start = holder.stated_virtual_memory_address().0;
        // SAFETY: the segment is loaded and never written, and the caller vouches that it stays.
        let bytes = unsafe {
            std::slice::from_raw_parts((start + bias as usize) as *const u8, holder.len())
        };
        // Every linker gives `.eh_frame`'s place as four bytes, relative to themselves.
        let at = index.0 - start;
        let distance = i32::from_ne_bytes(*bytes.get(at + 4..)?.first_chunk()?);
        let frames = (at + 4).checked_add_signed(distance as isize)?;
        let stated = |at: usize| Some((start + at) as u64..(start + bytes.len()) as u64);
        Some(ExplicitModuleSectionInfo {
            base_svma: (module.actual_load_addr().0 as u64).wrapping_sub(bias),
            eh_frame_svma: stated(frames),
            eh_frame: bytes.get(frames..),
            eh_frame_hdr_svma: stated(at),
            eh_frame_hdr: bytes.get(at..),
            ..ExplicitModuleSectionInfo::default()
        })
    }
}
