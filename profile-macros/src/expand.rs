//! Expands the attribute on a function, or on each function of a container.

use proc_macro::{Delimiter, Group, TokenStream};

use crate::arguments::Arguments;
use crate::error::{Error, Result};
use crate::facade::Facade;
use crate::function::Function;
use crate::item::{Attribute, Item, Shape, inner_attributes};
use crate::signature::Signature;
use crate::tokens::{code, flatten, group, join, mentions, parens, refill, stream};
use crate::validate;

pub fn attribute(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let tokens = flatten(item.clone());
    let expanded = expand(arguments, &Item::parse(&tokens), None)?;
    Ok(expanded.unwrap_or(item))
}

/// The item with its additions; `None` if it stays as it is. `outer` is the facade of the marked
/// container that it is in, where no function is the program's `main`.
fn expand(
    written: TokenStream,
    item: &Item,
    outer: Option<&Facade>,
) -> Result<Option<TokenStream>> {
    let arguments = Arguments::parse(written.clone())?;
    let facade = match &arguments.krate {
        Some((path, _)) => Facade(path.clone()),
        None => outer.cloned().unwrap_or_else(|| Facade(code("::profiled"))),
    };
    if arguments.skip.is_some() {
        return validate::skipped(&arguments).map(|()| None);
    }
    if let (Shape::Module | Shape::Methods, Some(body)) = (item.shape, item.body) {
        validate::container(&arguments)?;
        return Ok(Some(container(item, body, &facade)));
    }
    if let Some((span, cause)) = item.obstacle() {
        return Err(Error::new(span, cause));
    }
    let (Some(signature), Some(body)) = (Signature::parse(item), item.body) else {
        return Ok(None);
    };
    let additions = if outer.is_none() && signature.is_main() {
        validate::main(arguments)?
    } else {
        validate::function(arguments)?
    };
    if additions.run.is_some() && item.attributes.iter().any(is_tokio_main) {
        // Tokio's goes first, so that the recording covers the whole life of its runtime.
        let (attributes, rest) = item.tokens.split_at(2 * item.attributes.len());
        let own = outer_attribute(join(&[facade.0, code("::profiled")]), written);
        return Ok(Some(join(&[stream(attributes), own, stream(rest)])));
    }
    let function = Function {
        item,
        signature,
        body,
        additions,
        facade,
    };
    Ok(function.expand())
}

fn container(container: &Item, body: &Group, facade: &Facade) -> TokenStream {
    let tokens = flatten(body.stream());
    let (attributes, mut rest) = inner_attributes(&tokens);
    let mut parts = vec![stream(attributes)];
    while !rest.is_empty() {
        let item = Item::parse(rest);
        rest = &rest[item.tokens.len()..];
        parts.push(member(&item, facade));
    }
    if container.shape == Shape::Module {
        // `#[profiled(skip)]` then needs no import. A glob yields to the module's own names.
        parts.extend([code("use"), facade.private("attribute::*;")]);
    }
    join(&[stream(container.before_body()), refill(body, join(&parts))])
}

/// One item of a container. An attribute of its own is applied here, where `crate` is known, and
/// stays behind as `skip`, so that an import of the attribute is still used.
fn member(item: &Item, facade: &Facade) -> TokenStream {
    let is_ours = |attribute: &Attribute| attribute.name() == "profiled";
    let Some(own) = item.attributes.iter().position(is_ours) else {
        // With no arguments, the only error is that it can't be marked.
        let marked = expand(TokenStream::new(), item, Some(facade)).ok();
        return marked.flatten().unwrap_or_else(|| stream(item.tokens));
    };
    let (path, arguments) = item.attributes[own].path_and_arguments();
    let mut tokens = item.tokens.to_vec();
    tokens.drain(2 * own..2 * own + 2);
    let (error, expanded) = match expand(arguments, &Item::parse(&tokens), Some(facade)) {
        Ok(expanded) => (TokenStream::new(), expanded),
        Err(error) => (error.into_tokens(), None),
    };
    let skip = outer_attribute(stream(path), code("skip"));
    join(&[error, skip, expanded.unwrap_or_else(|| stream(&tokens))])
}

fn is_tokio_main(attribute: &Attribute) -> bool {
    attribute.name() == "main" && mentions(attribute.path_and_arguments().0, "tokio")
}

fn outer_attribute(path: TokenStream, arguments: TokenStream) -> TokenStream {
    let inside = join(&[path, parens(arguments)]);
    join(&[code("#"), group(Delimiter::Bracket, inside)])
}
