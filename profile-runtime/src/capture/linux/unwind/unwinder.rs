//! Walks a stack: by cached rules as far as they go, and by the tables where they don't.
//!
//! Runs in signal handlers: it never allocates.

use std::sync::Arc;

use super::cfi::{Evaluator, Frame, Stop};
use super::code::Code;
use super::rules::{Kind, Read, Rule, RuleCache};
use super::undescribed;
use crate::capture::walk::{MAX_FRAMES, OMITTED, Walk};
use crate::sys::arch::{self, Registers};
use crate::sys::spare_stack::SpareStack;

/// Of a stack that is too deep to keep whole, so many frames are kept at the leaf and at the root.
const INNER_FRAMES: usize = 256;
const OUTER_FRAMES: usize = 128;
/// Bounds the time of one walk. A step by a cached rule costs 1, and one by the tables costs more.
const MAX_COST: usize = 1 << 14;
const TABLE_STEP_COST: usize = 32;
/// Nothing is mapped below this address.
const LOWEST_MAPPED: u64 = 1 << 16;

pub struct Unwinder {
    rules: RuleCache,
    frames: [u64; MAX_FRAMES],
    tables: TableReader,
}

/// Where a walk begins.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub registers: Registers,
    /// All the other registers, if a signal has saved them.
    pub context: Option<&'a libc::ucontext_t>,
}

/// The slow part of unwinding, whose frames are large. It runs on a spare stack.
struct TableReader {
    code: Arc<Code>,
    evaluator: Evaluator,
    /// A second walk of the same stack, which tracks every register, and the steps that it has
    /// taken. It only follows as far as some step needs it.
    tracked: Option<(Frame, usize)>,
}

/// A frame that the walk has reached.
#[derive(Clone, Copy)]
struct Position {
    registers: Registers,
    is_interrupted: bool,
}

impl Unwinder {
    pub fn new(code: Arc<Code>) -> Self {
        let (evaluator, tracked) = (Evaluator::new(), None);
        Self {
            rules: RuleCache::new(),
            frames: [0; MAX_FRAMES],
            tables: TableReader {
                code,
                evaluator,
                tracked,
            },
        }
    }

    pub fn code(&self) -> Arc<Code> {
        self.tables.code.clone()
    }

    pub fn set_code(&mut self, code: Arc<Code>) {
        self.tables.code = code;
        self.rules.clear();
    }

    /// Where a step fails, `repair` may change the registers and ask for another try.
    #[inline]
    pub fn walk(
        &mut self,
        stack: &SpareStack,
        start: Start<'_>,
        read: &mut impl FnMut(u64) -> Result<u64, ()>,
        mut repair: impl FnMut(&mut Registers) -> bool,
    ) -> Walk<'_> {
        let Self {
            rules,
            frames,
            tables,
        } = self;
        tables.tracked = None;
        let (mut at, mut is_interrupted) = (start.registers, true);
        let (mut depth, mut steps, mut reached_root) = (0, 0, false);
        // The start of the function that the walk has just left, as in `Rule::function`.
        let mut left = 0;
        // How many frames are certain, if a later one rests on a guess.
        let mut certain = None;
        let mut max_steps = MAX_COST;
        while steps < max_steps && at.pc != 0 {
            // A step adds up to two frames.
            if depth >= MAX_FRAMES - 1 {
                depth = omit_middle(frames, depth);
                certain = certain.map(|it: usize| it.min(INNER_FRAMES));
            }
            let key = at.pc << 1 | u64::from(is_interrupted);
            let rule = rules.get(key, steps % MAX_FRAMES, || {
                tables.rule(stack, at.pc, is_interrupted)
            });
            // A callee other than the function just left has gone there by a tail call.
            let callee = at.pc.wrapping_add_signed(rule.callee.into());
            if callee as u32 != left && rule.callee != 0 && left != 0 {
                frames[depth] = callee;
                depth += 1;
            }
            let address = at.pc.wrapping_sub((!is_interrupted).into());
            frames[depth] = address;
            (depth, steps, left) = (depth + 1, steps + 1, rule.function);
            if let Some(caller) = rule.apply(at, read) {
                (at, is_interrupted) = (caller, false);
                continue;
            }
            if rule.kind == Kind::Last {
                reached_root = tables.code.is_root(address);
                break;
            }
            max_steps = max_steps.saturating_sub(TABLE_STEP_COST - 1);
            let mut from = Position {
                registers: at,
                is_interrupted,
            };
            if !tables.code.holds(address) {
                certain = certain.or(Some(depth));
            }
            let mut caller = tables.step(stack, start, from, steps - 1, read);
            if caller.is_none() && rule.kind != Kind::Undescribed && repair(&mut from.registers) {
                caller = tables.step(stack, start, from, steps - 1, read);
            }
            let Some(caller) = caller else { break };
            (at, is_interrupted) = (caller.registers, caller.is_interrupted);
        }
        if !reached_root {
            depth = certain.unwrap_or(depth);
            // A walk that went astray ends in a word that is no code at all.
            depth -= usize::from(depth > 1 && !tables.code.holds(frames[depth - 1]));
        }
        if depth > INNER_FRAMES + OUTER_FRAMES && frames[INNER_FRAMES] == OMITTED {
            depth = omit_middle(frames, depth);
        }
        Walk {
            frames: &frames[..depth],
            // A guess that led to the root may still have skipped a caller.
            complete: reached_root && certain.is_none(),
            generation: tables.code.generation,
        }
    }
}

/// Puts a marker in the place of all but the ends of the first `depth` frames. Gives the new depth.
#[cold]
fn omit_middle(frames: &mut [u64; MAX_FRAMES], depth: usize) -> usize {
    frames.copy_within(depth - OUTER_FRAMES..depth, INNER_FRAMES + 1);
    frames[INNER_FRAMES] = OMITTED;
    INNER_FRAMES + 1 + OUTER_FRAMES
}

impl TableReader {
    #[cold]
    fn rule(&mut self, stack: &SpareStack, pc: u64, is_interrupted: bool) -> Rule {
        let mut rule = Rule::default();
        if let Some(tables) = self.code.tables(pc) {
            stack.run(&mut || rule = self.evaluator.rule(tables, pc, is_interrupted));
        }
        rule
    }

    /// The caller of `from`, which is `steps` above `start`.
    #[inline(never)]
    fn step(
        &mut self,
        stack: &SpareStack,
        start: Start<'_>,
        from: Position,
        steps: usize,
        read: Read<'_>,
    ) -> Option<Position> {
        let mut caller = None;
        stack.run(&mut || caller = self.step_here(start, from, steps, read));
        caller
    }

    fn step_here(
        &mut self,
        start: Start<'_>,
        from: Position,
        steps: usize,
        read: Read<'_>,
    ) -> Option<Position> {
        let Self {
            code,
            evaluator,
            tracked,
        } = self;
        let frame = Frame::of(from.registers, from.is_interrupted);
        let returned_to = |registers| Position {
            registers,
            is_interrupted: false,
        };
        if !code.holds(frame.address()) {
            // Neither a small number nor a module's data is generated code.
            let is_generated = frame.pc >= LOWEST_MAPPED && code.tables(frame.pc).is_none();
            let caller = undescribed::by_frame_pointer(from.registers, read);
            return caller.filter(|_| is_generated).map(returned_to);
        }
        let tables = code.tables(frame.address())?;
        if tables.entry(frame.address()).is_none() {
            return undescribed::step(tables, from.registers, frame.address(), read)
                .map(returned_to);
        }
        let mut caller = evaluator.step(tables, &frame, read);
        // A second walk of a very deep stack would take too long.
        if matches!(caller, Err(Stop::NeedsRegister)) && steps < MAX_FRAMES {
            let (frame, taken) = tracked.get_or_insert_with(|| {
                let mut frame = Frame::of(start.registers, true);
                if let Some(context) = start.context {
                    frame.registers = arch::all_registers(context).map(Some);
                }
                (frame, 0)
            });
            while *taken < steps {
                *frame = evaluator
                    .step(code.tables(frame.address())?, frame, read)
                    .ok()?;
                *taken += 1;
            }
            caller = evaluator.step(code.tables(frame.address())?, frame, read);
        }
        caller.ok().map(|it| Position {
            registers: it.essentials(),
            is_interrupted: it.is_interrupted,
        })
    }
}
