//! Evaluates DWARF's call frame information, with any register and any expression.
//!
//! Runs in signal handlers, on a spare stack: it never allocates.

use gimli::{
    CfaRule, Evaluation, EvaluationResult, Location, Register, RegisterRule, UnwindExpression,
    Value,
};

use super::rules::{Kind, Read, Rule};
use super::tables::{Entry, Reader, Tables};
use crate::sys::arch::{FP, REGISTERS, RETURN, Registers, SP, instructions};

/// An expression can loop.
const MAX_OPERATIONS: u32 = 100;

struct Storage;

impl gimli::UnwindContextStorage<usize> for Storage {
    type Rules = [(Register, RegisterRule<usize>); 48];
    type Stack = [Row; 4];
}

impl<R: gimli::Reader> gimli::EvaluationStorage<R> for Storage {
    type Stack = [Value; 16];
    type ExpressionStack = [(R, R); 0];
    type Result = [gimli::Piece<R>; 1];
}

type Row = gimli::UnwindTableRow<usize, Storage>;

/// Why a step gives no caller.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// It needs a register that only a walk which tracks all of them knows.
    NeedsRegister,
    Failed,
}

/// A frame with every register that is known of it.
#[derive(Clone)]
pub struct Frame {
    pub pc: u64,
    /// Whether `pc` is where a signal arrived, and not a return address.
    pub is_interrupted: bool,
    /// By DWARF's numbers.
    pub registers: [Option<u64>; REGISTERS],
}

impl Frame {
    pub fn of(known: Registers, is_interrupted: bool) -> Self {
        let mut registers = [None; REGISTERS];
        registers[SP] = Some(known.sp);
        registers[FP] = Some(known.fp).filter(|&it| it != Registers::UNKNOWN);
        registers[RETURN] = Some(known.link);
        Self {
            pc: known.pc,
            is_interrupted,
            registers,
        }
    }

    pub fn essentials(&self) -> Registers {
        Registers {
            pc: self.pc,
            sp: self.registers[SP].unwrap_or(0),
            fp: self.registers[FP].unwrap_or(Registers::UNKNOWN),
            link: self.registers[RETURN].unwrap_or(0),
        }
    }

    /// A caller is looked up inside its call instruction.
    pub fn address(&self) -> u64 {
        self.pc.wrapping_sub((!self.is_interrupted).into())
    }

    fn get(&self, register: Register) -> Result<u64, Stop> {
        match (
            usize::from(register.0),
            self.registers.get(usize::from(register.0)),
        ) {
            (_, Some(&Some(value))) => Ok(value),
            (FP, _) | (_, None) => Err(Stop::Failed),
            _ => Err(Stop::NeedsRegister),
        }
    }
}

/// Reads the tables. It holds the large state that this takes.
pub struct Evaluator(gimli::UnwindContext<usize, Storage>);

impl Evaluator {
    pub fn new() -> Self {
        Self(gimli::UnwindContext::new_in())
    }

    fn row(&mut self, tables: &Tables, entry: &Entry<'_>, address: u64) -> Option<&Row> {
        let section = tables.section();
        entry
            .unwind_info_for_address(&section, &tables.bases, &mut self.0, address)
            .ok()
    }

    /// What can be cached of the frames at `pc`.
    pub fn rule(&mut self, tables: &Tables, pc: u64, is_interrupted: bool) -> Rule {
        let address = pc.wrapping_sub((!is_interrupted).into());
        let Some(entry) = tables.entry(address) else {
            // Some linkers describe no PLT.
            let is_in_stub = tables
                .code_around(pc)
                .is_some_and(|it| instructions::is_stub(it.1));
            let size = instructions::PUSHED_BY_CALL;
            let stub = Rule {
                kind: Kind::FromSp,
                size,
                return_at: -(size as i8 / 8),
                ..Rule::default()
            };
            return if is_interrupted && is_in_stub {
                stub
            } else {
                Rule::default()
            };
        };
        let row = self
            .row(tables, &entry, address)
            .filter(|_| !entry.is_signal_trampoline());
        let general = Rule {
            kind: Kind::General,
            ..Rule::default()
        };
        let starts_function = |&callee: &u64| {
            tables
                .entry(callee)
                .is_some_and(|it| it.initial_address() == callee)
        };
        let callee = tables
            .callee(pc)
            .filter(|it| !is_interrupted && starts_function(it));
        Rule {
            function: entry.initial_address() as u32,
            callee: callee
                .and_then(|it| (it.wrapping_sub(pc) as i64).try_into().ok())
                .unwrap_or(0),
            ..row
                .and_then(|it| simple_rule(it, is_interrupted))
                .unwrap_or(general)
        }
    }

    /// The frame of the caller.
    pub fn step(&mut self, tables: &Tables, frame: &Frame, read: Read<'_>) -> Result<Frame, Stop> {
        let entry = tables.entry(frame.address()).ok_or(Stop::Failed)?;
        let row = self
            .row(tables, &entry, frame.address())
            .ok_or(Stop::Failed)?;
        let evaluate = |expression: &UnwindExpression<usize>, pushed, read: Read<'_>| {
            let expression = expression
                .get(&tables.section())
                .map_err(|_| Stop::Failed)?;
            let evaluation = Evaluation::new_in(expression.0, entry.cie().encoding());
            evaluate(evaluation, pushed, frame, read)
        };
        let cfa = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                frame.get(*register)?.wrapping_add_signed(*offset)
            }
            CfaRule::Expression(expression) => evaluate(expression, None, read)?,
        };
        let mut recover = |rule: &RegisterRule<usize>, register| {
            let address = match *rule {
                RegisterRule::Offset(offset) => cfa.wrapping_add_signed(offset),
                RegisterRule::Expression(it) => evaluate(&it, Some(cfa), read)?,
                RegisterRule::ValOffset(offset) => return Ok(cfa.wrapping_add_signed(offset)),
                RegisterRule::ValExpression(it) => return evaluate(&it, Some(cfa), read),
                RegisterRule::Register(other) => return frame.get(other),
                RegisterRule::SameValue => return frame.get(register),
                _ => return Err(Stop::Failed),
            };
            read(address).map_err(|()| Stop::Failed)
        };

        let return_register = entry.cie().return_address_register();
        let pc = match row.register(return_register) {
            Some(rule) => recover(&rule, return_register)?,
            // Only a function that has made no call still has it in the link register.
            None if frame.is_interrupted && instructions::PUSHED_BY_CALL == 0 => {
                frame.get(return_register)?
            }
            None => return Err(Stop::Failed),
        };
        let mut caller = Frame {
            pc: Registers::unsigned(pc),
            is_interrupted: entry.is_signal_trampoline(),
            registers: frame.registers,
        };
        (caller.registers[SP], caller.registers[RETURN]) = (Some(cfa), Some(caller.pc));
        for (register, rule) in row.registers() {
            if let Some(value) = caller.registers.get_mut(usize::from(register.0)) {
                *value = recover(rule, *register).ok();
            }
        }
        // Each call takes some stack, though not always of the same segment.
        let is_stuck = caller.registers[SP] == frame.registers[SP] && !frame.is_interrupted;
        if is_stuck {
            Err(Stop::Failed)
        } else {
            Ok(caller)
        }
    }
}

fn simple_rule(row: &Row, is_interrupted: bool) -> Option<Rule> {
    let rule_of = |register: usize| row.register(Register(register as u16));
    let return_at = match rule_of(RETURN) {
        Some(RegisterRule::Undefined) => {
            return Some(Rule {
                kind: Kind::Last,
                ..Rule::default()
            });
        }
        Some(RegisterRule::Offset(offset)) if offset < 0 && offset % 8 == 0 => offset / 8,
        None if is_interrupted && instructions::PUSHED_BY_CALL == 0 => 0,
        _ => return None,
    };
    let fp_at = match rule_of(FP) {
        Some(RegisterRule::Offset(offset)) if offset < 0 => offset,
        None | Some(RegisterRule::SameValue) => 0,
        _ => return None,
    };
    let (kind, size) = match *row.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => match register.0.into() {
            SP => (Kind::FromSp, offset),
            FP => (Kind::FromFp, offset),
            _ => return None,
        },
        CfaRule::Expression(_) => return None,
    };
    rule_of(SP).is_none().then_some(Rule {
        kind,
        size: size.try_into().ok()?,
        return_at: return_at.try_into().ok()?,
        fp_at: fp_at.try_into().ok()?,
        ..Rule::default()
    })
}

fn evaluate(
    mut evaluation: Evaluation<Reader<'_>, Storage>,
    pushed: Option<u64>,
    frame: &Frame,
    read: Read<'_>,
) -> Result<u64, Stop> {
    evaluation.set_max_iterations(MAX_OPERATIONS);
    if let Some(value) = pushed {
        evaluation.set_initial_value(value);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| Stop::Failed)? {
            EvaluationResult::Complete => break,
            // A PLT's expression reads the program counter, by the return address's number.
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(frame.get(register)?))
            }
            EvaluationResult::RequiresMemory {
                address, size: 8, ..
            } => {
                let word = read(address).map_err(|()| Stop::Failed)?;
                evaluation.resume_with_memory(Value::Generic(word))
            }
            _ => return Err(Stop::Failed),
        };
    }
    match evaluation.as_result().first().map(|it| &it.location) {
        Some(&Location::Address { address }) => Ok(address),
        _ => Err(Stop::Failed),
    }
}
