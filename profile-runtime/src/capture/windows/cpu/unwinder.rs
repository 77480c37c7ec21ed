//! Walks the copy of a stack, by copies of the modules' unwind tables. So a walk reads none
//! of the program's memory that could be freed or unloaded meanwhile.

use std::borrow::Cow;
use std::ffi::{CStr, OsStr};
use std::ops::Range;
use std::time::{Duration, Instant};

use framehop::x86_64::{CacheX86_64, Reg, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, Module, ModuleSectionInfo, Unwinder as _};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};

use findshlibs::{Segment, SharedLibrary, TargetSharedLibrary};

use super::thread::Still;
use crate::capture::walk::MAX_FRAMES;
use crate::sys::os;

/// The system calls in which a thread sleeps.
const WAITS: [&CStr; 10] = [
    c"NtDelayExecution",
    c"NtRemoveIoCompletion",
    c"NtRemoveIoCompletionEx",
    c"NtSignalAndWaitForSingleObject",
    c"NtWaitForAlertByThreadId",
    c"NtWaitForKeyedEvent",
    c"NtWaitForMultipleObjects",
    c"NtWaitForSingleObject",
    c"NtWaitForWorkViaWorkerFactory",
    c"NtAlpcSendWaitReceivePort",
];
const ALWAYS_LOADED: [&str; 3] = ["\\ntdll.dll", "\\kernel32.dll", "\\kernelbase.dll"];
/// The length of a system call's stub.
const STUB: u64 = 32;
/// How often code in no known module has the loader's list read again.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);

type Bytes = Cow<'static, [u8]>;

pub struct Unwinder {
    tables: UnwinderX86_64<Bytes>,
    cache: CacheX86_64,
    /// The modules in `tables`.
    known: Vec<Range<u64>>,
    listed: Option<Instant>,
    waits: Vec<u64>,
}

impl Unwinder {
    pub fn new() -> Self {
        let find = |name: &&CStr| {
            // SAFETY: both names are C strings, and ntdll is always loaded.
            let stub = unsafe {
                GetProcAddress(
                    GetModuleHandleA(c"ntdll".as_ptr().cast()),
                    name.as_ptr().cast(),
                )
            };
            stub.map(|it| it as usize as u64)
        };
        let mut unwinder = Self {
            tables: UnwinderX86_64::new(),
            cache: CacheX86_64::new(),
            known: Vec::new(),
            listed: None,
            waits: WAITS.iter().filter_map(find).collect(),
        };
        // Every stack runs through these, and no thread is sampled while one is loaded.
        unwinder.load(&|path, _| {
            let path = path.to_string_lossy().to_ascii_lowercase();
            ALWAYS_LOADED.iter().any(|it| path.ends_with(it))
        });
        unwinder
    }

    pub fn is_asleep(&self, still: &Still) -> bool {
        let pc = still.registers().Rip;
        self.waits
            .iter()
            .any(|&stub| (stub..stub + STUB).contains(&pc))
    }

    /// The frames, leaf first, and whether they reach the thread's root.
    pub fn walk(&mut self, still: &Still) -> (Vec<u64>, bool) {
        let saved = still.registers();
        let mut registers = UnwindRegsX86_64::new(saved.Rip, saved.Rsp, saved.Rbp);
        // Any register that calls preserve may be a frame pointer.
        let others = [
            Reg::RBX,
            Reg::RSI,
            Reg::RDI,
            Reg::R12,
            Reg::R13,
            Reg::R14,
            Reg::R15,
        ];
        let values = [
            saved.Rbx, saved.Rsi, saved.Rdi, saved.R12, saved.R13, saved.R14, saved.R15,
        ];
        for (register, value) in others.into_iter().zip(values) {
            registers.set(register, value);
        }
        let (mut frames, mut address) = (
            Vec::new(),
            FrameAddress::from_instruction_pointer(saved.Rip),
        );
        while frames.len() < MAX_FRAMES && self.knows(address.address_for_lookup()) {
            frames.push(address.address_for_lookup());
            let mut read = |address| still.word(address).ok_or(());
            let step =
                self.tables
                    .unwind_frame(address, &mut registers, &mut self.cache, &mut read);
            match step.map(|caller| caller.and_then(FrameAddress::from_return_address)) {
                Ok(Some(caller)) => address = caller,
                end => return (frames, end.is_ok()),
            }
        }
        (frames, false)
    }

    fn knows(&mut self, address: u64) -> bool {
        let holds = |known: &[Range<u64>]| known.iter().any(|it| it.contains(&address));
        if !holds(&self.known) && self.listed.is_none_or(|it| it.elapsed() > LOOK_AGAIN_AFTER) {
            self.listed = Some(Instant::now());
            self.load(&|_, range| range.contains(&address));
        }
        holds(&self.known)
    }

    /// Adds the tables of the executable and of the modules that are wanted.
    fn load(&mut self, is_wanted: &dyn Fn(&OsStr, &Range<u64>) -> bool) {
        let mut is_executable = true;
        TargetSharedLibrary::each(|module| {
            let permanent = std::mem::take(&mut is_executable);
            let base = module.virtual_memory_bias().0 as u64;
            let Some(_held) = os::hold_module(base as usize) else {
                return;
            };
            let ends = module
                .segments()
                .map(|it| it.actual_virtual_memory_address(module).0 + it.len());
            let range = base..ends.max().unwrap_or(0) as u64;
            if (permanent || is_wanted(module.name(), &range)) && !self.known.contains(&range) {
                let sections = Sections { module, permanent };
                self.tables
                    .add_module(Module::new(String::new(), range.clone(), base, sections));
                self.known.push(range);
                self.listed = None;
            }
        });
    }
}

struct Sections<'a, 'b> {
    module: &'a TargetSharedLibrary<'b>,
    /// Whether the module is never unloaded.
    permanent: bool,
}

impl ModuleSectionInfo<Bytes> for Sections<'_, '_> {
    fn base_svma(&self) -> u64 {
        0
    }

    fn section_svma_range(&mut self, name: &[u8]) -> Option<Range<u64>> {
        let section = self
            .module
            .segments()
            .find(|it| it.name().as_bytes() == name)?;
        let start = section.stated_virtual_memory_address().0 as u64;
        Some(start..start + section.len() as u64)
    }

    fn section_data(&mut self, name: &[u8]) -> Option<Bytes> {
        let range = self.section_svma_range(name)?;
        let start = self.module.virtual_memory_bias().0 as u64 + range.start;
        // SAFETY: the sections asked for are code and constants. The module is held in memory while
        // it is visited, and only a permanent one's bytes are kept for longer.
        let bytes = unsafe {
            std::slice::from_raw_parts(start as *const u8, (range.end - range.start) as usize)
        };
        Some(if self.permanent {
            bytes.into()
        } else {
            bytes.to_vec().into()
        })
    }
}
