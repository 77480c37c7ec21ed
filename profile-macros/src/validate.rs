//! Checks that the arguments suit the item, and works out what they ask of it.

use proc_macro2::{Span, TokenStream};
use profiled_spec::Kind;
use syn::{Error, Result};

use crate::arguments::{Arguments, Given, spec_literal};
use crate::item::Item;
use crate::tokens::take_apart;

/// A `main` that records one of these gets the allocator wrapper, where `malloc` can't be hooked.
const USES_THE_HEAP: &[Kind] = &[Kind::Mem, Kind::Memstats, Kind::Trace, Kind::Web];

/// What to add to one function.
#[derive(Default)]
pub struct Additions {
    /// The allocator to declare.
    pub allocator: Option<Allocator>,
    /// The recording of the whole run.
    pub run: Option<Run>,
    pub budget: Option<Budget>,
    /// The spec of the recording that the function owns.
    pub site: Option<String>,
    pub mark: Option<Mark>,
}

pub enum Allocator {
    /// The system's, on targets where `malloc` can't be hooked.
    SystemIfUnhooked,
    /// The system's, as the spec says `hooks=off`.
    System,
    Named(TokenStream),
}

/// The most that a call may allocate. `None` is no limit.
#[derive(Clone, Copy)]
pub struct Budget {
    pub allocs: Option<u64>,
    pub bytes: Option<u64>,
}

pub struct Run {
    pub spec: String,
    pub env_only: bool,
}

#[derive(Default)]
pub struct Mark {
    /// `None` is the function's path.
    pub name: Option<String>,
}

/// The literal of `profile!`.
pub fn literal(tokens: TokenStream) -> Result<()> {
    for token in take_apart(tokens) {
        profiled_spec::parse(&spec_literal(&token)?)
            .map_err(|error| Error::new(token.span(), error))?;
    }
    Ok(())
}

/// `skip`, which stands alone.
pub fn skipped(arguments: &Arguments) -> Result<()> {
    only_crate(
        arguments,
        "`skip` leaves the item alone, so it takes no other argument; remove one of them",
    )
}

/// An `impl` block, trait or module.
pub fn container(arguments: &Arguments) -> Result<()> {
    only_crate(
        arguments,
        "on an `impl` block, trait or module, `#[profiled]` only marks the functions; move this to one of them",
    )
}

/// Refuses the functions that can hold no code of ours.
pub fn markable(item: &Item, signature: &syn::Signature) -> Result<()> {
    refuse(
        signature.constness.as_ref().map(|it| it.span),
        "a `const fn` can't be profiled, as it may run at compile time; remove `const`, or mark its caller",
    )?;
    let naked = item.attribute_with("unsafe", "naked");
    refuse(
        naked.map(|it| it.bracket_token.span.join()),
        "a naked function holds only assembly, so it can't be profiled; mark its caller",
    )
}

pub fn function(arguments: Arguments) -> Result<Additions> {
    refuse(
        span(&arguments.env),
        "`env` belongs on `main`, whose spec `PROFILED` replaces",
    )?;
    refuse(
        span(&arguments.allocator),
        "`allocator` belongs on `main`, as a program has only one",
    )?;
    let spec = &arguments.spec;
    let owns_a_recording = spec.span_at(0).is_some();
    if owns_a_recording {
        profiled_spec::parse(&spec.text).map_err(|error| spec_error(&arguments, &error))?;
    }
    Ok(Additions {
        budget: budget(&arguments),
        site: owns_a_recording.then_some(arguments.spec.text),
        mark: Some(Mark {
            name: arguments.name.map(|(name, _)| name),
        }),
        ..Additions::default()
    })
}

pub fn main(arguments: Arguments) -> Result<Additions> {
    let env_only = arguments.env.is_some();
    if env_only {
        refuse(
            arguments.spec.span_at(0),
            "with `env` the whole spec comes from `PROFILED`; remove this, or remove `env`",
        )?;
    }
    let (plans, errors) = profiled_spec::parse_for_main(&arguments.spec.text);
    if let Some(error) = errors.first() {
        return Err(spec_error(&arguments, error));
    }
    let budget = budget(&arguments);
    let records_memory = plans
        .iter()
        .any(|plan| USES_THE_HEAP.iter().any(|kind| plan.has(*kind)));
    let system = if plans.iter().all(|plan| plan.hooks) {
        Allocator::SystemIfUnhooked
    } else {
        Allocator::System
    };
    Ok(Additions {
        allocator: match arguments.allocator {
            Some((named, _)) => named.map(Allocator::Named),
            None => (env_only || records_memory || budget.is_some()).then_some(system),
        },
        run: Some(Run {
            spec: arguments.spec.text,
            env_only,
        }),
        budget,
        site: None,
        mark: arguments.name.map(|(name, _)| Mark { name: Some(name) }),
    })
}

fn budget(arguments: &Arguments) -> Option<Budget> {
    let allocs = arguments.max_allocs.map(|(limit, _)| limit);
    let bytes = arguments.max_bytes.map(|(limit, _)| limit);
    allocs.or(bytes).map(|_| Budget { allocs, bytes })
}

fn only_crate(arguments: &Arguments, message: &str) -> Result<()> {
    let others = [
        arguments.spec.span_at(0),
        span(&arguments.env),
        span(&arguments.name),
        span(&arguments.allocator),
        span(&arguments.max_allocs),
        span(&arguments.max_bytes),
    ];
    refuse(others.into_iter().flatten().next(), message)
}

fn spec_error(arguments: &Arguments, error: &profiled_spec::Error) -> Error {
    let span = arguments.spec.span_at(error.offset());
    Error::new(span.unwrap_or_else(Span::call_site), error)
}

fn span<T>(argument: &Given<T>) -> Option<Span> {
    argument.as_ref().map(|(_, span)| *span)
}

fn refuse(argument: Option<Span>, message: &str) -> Result<()> {
    argument.map_or(Ok(()), |span| Err(Error::new(span, message)))
}
