//! Steps out of code that has no unwind table, such as hand-written assembly, where the code itself
//! shows how. Runs in signal handlers: it never allocates.
//!
//! A word on the stack is taken for the return address only if it follows a call to the start of a
//! function that may be this one, and that function's prologue leaves its return address just there.

use super::rules::Read;
use super::tables::Tables;
use crate::sys::arch::{Registers, instructions};

/// The largest frame that is searched, in words.
const MAX_FRAME: u64 = 256;
/// The longest function that is considered, in bytes.
const MAX_FUNCTION: u64 = 64 << 10;

/// `address` is the one that the frame `at` is looked up by.
pub fn step(tables: &Tables, at: Registers, address: u64, read: Read<'_>) -> Option<Registers> {
    // Whether a frame of other undescribed code may lie below the word being looked at.
    let mut has_passed_frame = false;
    for slot in (0..MAX_FRAME).map(|it| at.sp.wrapping_add(8 * it)) {
        let pc = read(slot).ok()?;
        let Some(start) = tables.callee(pc) else {
            has_passed_frame |= tables.code_around(pc).is_some() && tables.is_undescribed(pc, pc);
            continue;
        };
        if address.wrapping_sub(start) < MAX_FUNCTION && tables.is_undescribed(start, address) {
            let done = tables
                .code_around(start)?
                .1
                .get(..(at.pc - start) as usize)?;
            let prologue = instructions::prologue(done)?;
            let expected = match prologue.fp_points_at {
                // A function without a frame pointer leaves its caller's in place.
                Some(_) if has_passed_frame => return None,
                Some(depth) => at.fp.wrapping_add(depth),
                None => at.sp.wrapping_add(prologue.size),
            };
            if slot == expected {
                let fp = match prologue.fp_saved_at {
                    Some(depth) => read(slot.wrapping_sub(depth)).ok()?,
                    None => at.fp,
                };
                return Some(Registers {
                    pc,
                    sp: slot + 8,
                    fp,
                    link: pc,
                });
            }
        }
        has_passed_frame |= tables.is_undescribed(pc, pc);
    }
    None
}

/// Code that is generated at run time can't be read safely, but as a rule keeps frame pointers.
pub fn by_frame_pointer(at: Registers, read: Read<'_>) -> Option<Registers> {
    let (fp, sp) = (read(at.fp).ok()?, at.fp.wrapping_add(16));
    let pc = Registers::unsigned(read(at.fp.wrapping_add(8)).ok()?);
    (sp > at.sp).then_some(Registers {
        pc,
        sp,
        fp,
        link: pc,
    })
}
