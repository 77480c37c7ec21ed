//! The macros of the profiled crate. Use them through that crate, which documents them.
//!
//! An attribute is parsed (`arguments`, `item`), validated (`validate`) and expanded (`expand`).
//! `syn` reads only the outline of an item, and bodies stay tokens, so editors keep working on
//! half-typed code. What is handed on is the user's own tokens, never a printed syntax tree:
//! `tokens` says why. Expansions call the facade's `macro_rules!`, and the logic is in the runtime.
#![forbid(unsafe_code)]

mod arguments;
mod expand;
mod facade;
mod function;
mod future;
mod item;
mod signature;
mod tokens;
mod validate;

use proc_macro::TokenStream;

#[allow(
    missing_docs,
    reason = "rustdoc would append them to those of the re-export"
)]
#[proc_macro_attribute]
pub fn profiled(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    expand::or_original(expand::attribute(arguments.into(), item.clone()), item).into()
}

/// Marks an item as a member of a marked block, once rustc has resolved its `cfg_attr`s. The
/// argument is the path of the `profiled` crate.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn member(facade: TokenStream, item: TokenStream) -> TokenStream {
    let marked = expand::members(item.clone().into(), &facade::Facade(facade.into()));
    marked.map_or(item, Into::into)
}

/// Expands to nothing if its literal is a valid spec, and else to an error at the literal.
#[doc(hidden)]
#[proc_macro]
pub fn check_spec(literal: TokenStream) -> TokenStream {
    let error = validate::literal(literal.into()).err();
    error.map_or_else(TokenStream::new, |it| it.into_compile_error().into())
}
