//! Remembers how to step from a frame to its caller, for the steps that are a sum and two loads.
//!
//! Nearly all are. The unwinder's own cache is too small for a real program, and a miss costs
//! microseconds. A step is learnt by having the unwinder take it on a made-up stack, in which every
//! word tells its own address. Runs in signal handlers: it never allocates.

use super::MAX_FRAMES;
use crate::sys::arch::Registers;

const SET_BITS: u32 = 11;

/// The made-up registers, far enough apart to tell what a result was computed from.
const SP: u64 = 1 << 40;
const FP: u64 = 2 << 40;
/// Added to an address to make the word there.
const LOADED: u64 = 1 << 44;

/// Offsets of saved words count from the caller's stack pointer.
#[derive(Clone, Copy, Default)]
pub struct Step {
    kind: Kind,
    return_at: i8,
    /// 0 if the frame pointer is left as it is.
    fp_at: i16,
    size: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    /// Only the unwinder can take it.
    #[default]
    Other,
    /// The caller's stack pointer is `size` above the stack pointer.
    FromSp,
    FromFp,
    /// There is no caller.
    Last,
}

pub struct Shortcuts {
    /// Two steps for each hash of an address, the newer first.
    sets: Box<[[(u64, Step); 2]]>,
    /// The last step at each depth. The processor can take one of these before it has read the
    /// address that confirms it, so a stack that repeats is walked without waiting on memory.
    trail: Box<[(u64, Step)]>,
}

impl Shortcuts {
    pub fn new() -> Self {
        Self {
            sets: vec![Default::default(); 1 << SET_BITS].into(),
            trail: vec![Default::default(); MAX_FRAMES].into(),
        }
    }

    pub fn clear(&mut self) {
        self.sets.fill(Default::default());
        self.trail.fill(Default::default());
    }

    /// The step known by `key`, or else the one that `learn` finds.
    #[inline(always)]
    pub fn get(&mut self, key: u64, depth: usize, learn: impl FnOnce() -> Step) -> Step {
        let Some(last) = self.trail.get_mut(depth) else {
            return Step::default();
        };
        if last.0 == key {
            return last.1;
        }
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SET_BITS);
        let step = match self.sets.get_mut(hash as usize) {
            Some([(known, step), _] | [_, (known, step)]) if *known == key => *step,
            Some(set) => {
                *set = [(key, learn()), set[0]];
                set[0].1
            }
            None => Step::default(),
        };
        *last = (key, step);
        step
    }
}

/// Reads a word of a stack.
pub type Read<'a> = &'a mut dyn FnMut(u64) -> Result<u64, ()>;

impl Step {
    /// `unwind` is the unwinder's step: to the caller, to none, or failing.
    #[cold]
    pub fn learn(
        pc: u64,
        unwind: impl FnOnce(Registers, Read<'_>) -> Result<Option<Registers>, ()>,
    ) -> Self {
        let near = |base: u64, value: u64| i32::try_from(value.wrapping_sub(base) as i64).ok();
        let mut read = |at| near(SP, at).or(near(FP, at)).map(|_| at + LOADED).ok_or(());
        let caller = match unwind(
            Registers {
                pc,
                sp: SP,
                fp: FP,
                link: 3 << 40,
            },
            &mut read,
        ) {
            Ok(Some(caller)) => caller,
            Ok(None) => {
                return Self {
                    kind: Kind::Last,
                    ..Self::default()
                };
            }
            Err(()) => return Self::default(),
        };
        let saved_at = |word| near(caller.sp.wrapping_add(LOADED), word).filter(|&it| it < 0);
        let step = |kind, base| {
            Some(Self {
                kind,
                size: near(base, caller.sp)?.try_into().ok()?,
                return_at: saved_at(caller.pc)?.try_into().ok()?,
                fp_at: if caller.fp == FP {
                    0
                } else {
                    saved_at(caller.fp)?.try_into().ok()?
                },
            })
        };
        step(Kind::FromSp, SP)
            .or(step(Kind::FromFp, FP))
            .unwrap_or_default()
    }

    /// As the unwinder's step. An error only says that the unwinder has to be asked.
    #[inline(always)]
    pub fn take(
        self,
        from: Registers,
        read: &mut impl FnMut(u64) -> Result<u64, ()>,
    ) -> Result<Option<Registers>, ()> {
        // Not a `match`, which becomes a jump through a table.
        if !matches!(self.kind, Kind::FromSp | Kind::FromFp) {
            return if self.kind == Kind::Last {
                Ok(None)
            } else {
                Err(())
            };
        }
        let base = if self.kind == Kind::FromSp {
            from.sp
        } else {
            from.fp
        };
        let sp = base.wrapping_add(self.size.into());
        let pc = Registers::unsigned(read(sp.wrapping_add_signed(self.return_at.into()))?);
        let fp = if self.fp_at == 0 {
            from.fp
        } else {
            read(sp.wrapping_add_signed(self.fp_at.into()))?
        };
        if sp > from.sp && pc != 0 {
            Ok(Some(Registers {
                pc,
                sp,
                fp,
                link: pc,
            }))
        } else {
            Err(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Learns a step from `unwind`, and takes it on a stack whose words are a tenth of their address.
    fn taken(
        unwind: fn(Registers, Read<'_>) -> Result<Option<Registers>, ()>,
    ) -> Result<Option<[u64; 3]>, ()> {
        let from = Registers {
            pc: 7,
            sp: 1000,
            fp: 2000,
            link: 7,
        };
        let caller = Step::learn(7, unwind).take(from, &mut |at| Ok(at / 10))?;
        Ok(caller.map(|it| [it.pc, it.sp, it.fp]))
    }

    #[test]
    fn steps_by_either_pointer_are_learnt() {
        let by_sp = taken(|at, read| {
            Ok(Some(Registers {
                pc: read(at.sp + 40)?,
                sp: at.sp + 48,
                ..at
            }))
        });
        assert_eq!(by_sp, Ok(Some([104, 1048, 2000])));
        let by_fp = taken(|at, read| {
            Ok(Some(Registers {
                pc: read(at.fp + 8)?,
                fp: read(at.fp)?,
                sp: at.fp + 16,
                ..at
            }))
        });
        assert_eq!(by_fp, Ok(Some([200, 2016, 200])));
        assert_eq!(taken(|_, _| Ok(None)), Ok(None));
    }

    #[test]
    fn a_step_whose_stack_pointer_is_loaded_is_left_to_the_unwinder() {
        let loaded = taken(|at, read| {
            Ok(Some(Registers {
                pc: read(at.sp)?,
                sp: read(at.sp + 8)?,
                ..at
            }))
        });
        assert_eq!(loaded, Err(()));
    }
}
