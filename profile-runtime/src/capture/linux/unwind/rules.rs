//! The simple rules for stepping to a frame's caller (one sum and two loads), and their cache.
//!
//! Nearly all rules are that simple, and reading one from the tables costs microseconds. Runs in
//! signal handlers: it never allocates.

use crate::capture::walk::MAX_FRAMES;
use crate::sys::arch::Registers;

const SET_BITS: u32 = 11;

/// Reads a word of a stack.
pub type Read<'a> = &'a mut dyn FnMut(u64) -> Result<u64, ()>;

/// What is known of one address of code. Offsets count from the caller's stack pointer.
#[derive(Clone, Copy, Default)]
pub struct Rule {
    pub kind: Kind,
    /// In words. 0 if the return address is in the link register.
    pub return_at: i8,
    /// In bytes. 0 if the frame pointer is left as it is.
    pub fp_at: i16,
    pub size: u32,
    /// The low bits of the address where the function starts. 0 if that is unknown.
    pub function: u32,
    /// From a return address to the function that is called there. 0 if that is unknown.
    pub callee: i32,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    /// No table describes the address.
    #[default]
    Undescribed,
    /// The caller's stack pointer is `size` above the stack pointer.
    FromSp,
    FromFp,
    /// The table has to be evaluated each time.
    General,
    /// There is no caller.
    Last,
}

impl Rule {
    /// The caller's registers, if the rule is a simple one and leads up the stack.
    #[inline(always)]
    pub fn apply(
        self,
        from: Registers,
        read: &mut impl FnMut(u64) -> Result<u64, ()>,
    ) -> Option<Registers> {
        // Not a `match`, which becomes a jump through a table.
        if !matches!(self.kind, Kind::FromSp | Kind::FromFp) {
            return None;
        }
        let base = if self.kind == Kind::FromSp {
            from.sp
        } else {
            from.fp
        };
        let sp = base.wrapping_add(self.size.into());
        let is_linked = cfg!(target_arch = "aarch64") && self.return_at == 0;
        let pc = Registers::unsigned(match is_linked {
            true => from.link,
            false => read(sp.wrapping_add_signed(8 * i64::from(self.return_at))).ok()?,
        });
        let fp = match self.fp_at {
            0 => from.fp,
            offset => read(sp.wrapping_add_signed(offset.into())).ok()?,
        };
        (sp > from.sp || is_linked).then_some(Registers {
            pc,
            sp,
            fp,
            link: pc,
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Cached {
    key: u64,
    rule: Rule,
}

const _: () = assert!(size_of::<Cached>() == 24);

pub struct RuleCache {
    /// Two rules for each hash of a key, the newer first.
    sets: Box<[[Cached; 2]]>,
    /// The last rule at each depth. The processor can apply one of these before it has read the
    /// address that confirms it, so a stack that repeats is walked without waiting on memory.
    by_depth: Box<[Cached]>,
}

impl RuleCache {
    pub fn new() -> Self {
        Self {
            sets: vec![Default::default(); 1 << SET_BITS].into(),
            by_depth: vec![Default::default(); MAX_FRAMES].into(),
        }
    }

    pub fn clear(&mut self) {
        self.sets.fill(Default::default());
        self.by_depth.fill(Default::default());
    }

    /// The rule known by `key`, or else the one that `look_up` finds.
    #[inline(always)]
    pub fn get(&mut self, key: u64, depth: usize, look_up: impl FnOnce() -> Rule) -> Rule {
        let Some(last) = self.by_depth.get_mut(depth) else {
            return Rule::default();
        };
        if last.key == key {
            return last.rule;
        }
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SET_BITS);
        *last = match self.sets.get_mut(hash as usize) {
            Some([known, _] | [_, known]) if known.key == key => *known,
            Some(set) => {
                *set = [
                    Cached {
                        key,
                        rule: look_up(),
                    },
                    set[0],
                ];
                set[0]
            }
            None => Cached::default(),
        };
        last.rule
    }
}
