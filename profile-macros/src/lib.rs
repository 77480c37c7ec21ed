//! The macros of the profiled crate. Use them through that crate, which documents them.
//!
//! An attribute is parsed (`arguments`, `item`), validated (`validate`) and expanded (`expand`).
//! Only the outline of an item is read, and bodies stay tokens: editors keep working on half-typed
//! code, and no Rust parser has to be compiled first. Expansions call the small `macro_rules!` of
//! the facade, and the logic lives in the runtime.
#![forbid(unsafe_code)]

mod arguments;
mod error;
mod expand;
mod facade;
mod function;
mod future;
mod item;
mod signature;
mod tokens;
mod validate;

use proc_macro::TokenStream;

use error::Error;

#[allow(
    missing_docs,
    reason = "rustdoc would append them to those of the re-export"
)]
#[proc_macro_attribute]
pub fn profiled(arguments: TokenStream, item: TokenStream) -> TokenStream {
    // The item stays on error, so that its users don't fail as well.
    expand::attribute(arguments, item.clone())
        .unwrap_or_else(|error| TokenStream::from_iter([error.into_tokens(), item]))
}

/// Expands to nothing if its literal is a valid spec, and else to an error at the literal.
#[doc(hidden)]
#[proc_macro]
pub fn check_spec(literal: TokenStream) -> TokenStream {
    validate::literal(literal).map_or_else(Error::into_tokens, |()| TokenStream::new())
}
