//! Expands the attribute on a function, or on each function of a container.
//!
//! `None` stands for tokens that stay as they are.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Meta, Result};

use crate::arguments::Arguments;
use crate::facade::Facade;
use crate::function::Function;
use crate::item::{Item, Shape, is_named};
use crate::signature::Signature;
use crate::tokens::{as_group, is_punct, refill, split_inner_attributes, stream, take_apart};
use crate::{future, validate};

pub fn attribute(arguments: TokenStream, item: TokenStream) -> Result<Option<TokenStream>> {
    expand(arguments, Item::parse(&take_apart(item)), None)
}

/// The item stays on error, so that its users don't fail as well.
pub fn or_original(expanded: Result<Option<TokenStream>>, item: TokenStream) -> TokenStream {
    match expanded {
        Ok(expanded) => expanded.unwrap_or(item),
        Err(error) => TokenStream::from_iter([error.into_compile_error(), item]),
    }
}

/// `outer` is the facade of the marked container that the item is in, where no function is the
/// program's `main`.
fn expand(
    written: TokenStream,
    item: Result<Item>,
    outer: Option<&Facade>,
) -> Result<Option<TokenStream>> {
    let arguments: Arguments = syn::parse2(stream(&take_apart(written.clone())))?;
    if arguments.skip.is_some() {
        return validate::skipped(&arguments).map(|()| None);
    }
    let facade = match &arguments.krate {
        Some((path, _)) => Facade(path.clone()),
        None => outer.cloned().unwrap_or_else(|| Facade(quote!(::profiled))),
    };
    let item = &item?;
    let Shape::Function(syntax) = &item.shape else {
        validate::container(&arguments)?;
        return Ok(container(item, &facade));
    };
    validate::markable(item, syntax)?;
    let signature = Signature::parse(item.head, syntax)?;
    let additions = if outer.is_none() && signature.is_main() {
        validate::main(arguments)?
    } else {
        validate::function(arguments)?
    };
    if additions.run.is_some() && item.attributes.iter().any(is_tokio_main) {
        // Tokio's goes first, so that the recording covers the whole life of its runtime.
        let (attributes, rest) = item.head.split_at(2 * item.attributes.len());
        let (path, body) = (facade.0, item.body);
        return Ok(Some(
            quote!(#(#attributes)* #[#path::profiled(#written)] #(#rest)* #body),
        ));
    }
    let Some(function) = Function::new(item, signature, additions, facade) else {
        return Ok(None);
    };
    Ok(Some(
        future::wrap(&function)?.unwrap_or_else(|| function.holding_guards()),
    ))
}

fn container(container: &Item, facade: &Facade) -> Option<TokenStream> {
    let (attributes, items) = split_inner_attributes(container.body);
    let private = facade.private();
    let items = match (members(items.clone(), facade), &container.shape) {
        // `#[profiled(skip)]` then needs no import. A glob yields to the module's own names.
        (marked, Shape::Module) => {
            let items = marked.unwrap_or(items);
            quote!(#items use #private::attribute::*;)
        }
        (marked, _) => marked?,
    };
    let head = container.head;
    let body = refill(container.body, quote!(#attributes #items));
    Some(quote!(#(#head)* #body))
}

/// Marks each item that can be marked.
pub fn members(items: TokenStream, facade: &Facade) -> Option<TokenStream> {
    let tokens = take_apart(items);
    let (mut rest, mut output, mut changed) = (&tokens[..], TokenStream::new(), false);
    while !rest.is_empty() {
        let (length, marked) = match Item::parse(rest) {
            Ok(item) => (item.head.len() + 1, member(item, facade)),
            Err(_) => (next_possible_item(rest), None),
        };
        changed |= marked.is_some();
        output.extend(marked.unwrap_or_else(|| stream(&rest[..length])));
        rest = &rest[length..];
    }
    changed.then_some(output)
}

/// An item can only start after a `;` or a pair of braces.
fn next_possible_item(tokens: &[TokenTree]) -> usize {
    let is_end = |token| is_punct(token, ';') || as_group(token, Delimiter::Brace).is_some();
    let end = tokens.iter().position(is_end);
    end.map_or(tokens.len(), |end| end + 1)
}

/// One item of a container. An attribute of its own is applied here, where `crate` is known, and
/// stays behind as `skip`, so that an import of the attribute is still used.
fn member(item: Item, facade: &Facade) -> Option<TokenStream> {
    let (head, body) = (item.head, item.body);
    if item.attribute_with("cfg_attr", "profiled").is_some() {
        let (private, path) = (facade.private(), &facade.0);
        return Some(quote!(#[#private::member(#path)] #(#head)* #body));
    }
    let is_ours = |attribute: &Attribute| is_named(attribute.path(), "profiled");
    let Some(own) = item.attributes.iter().position(is_ours) else {
        // With no arguments, the only error is that it can't be marked.
        return expand(TokenStream::new(), Ok(item), Some(facade)).ok()?;
    };
    let (path, arguments) = match &item.attributes[own].meta {
        Meta::List(list) => (&list.path, list.tokens.clone()),
        other => (other.path(), TokenStream::new()),
    };
    let mut tokens = [head, &[body.clone().into()]].concat();
    tokens.splice(2 * own..2 * own + 2, quote!(#[#path(skip)]));
    let expanded = expand(arguments, Item::parse(&tokens), Some(facade));
    Some(or_original(expanded, stream(&tokens)))
}

fn is_tokio_main(attribute: &Attribute) -> bool {
    let path = attribute.path();
    is_named(path, "main") && path.segments.iter().any(|it| it.ident == "tokio")
}
