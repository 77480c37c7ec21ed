//! Expands functions whose work is done when they are awaited: it is the future that gets wrapped.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Result, Type};

use crate::facade::Facade;
use crate::function::Function;
use crate::item::is_named;
use crate::signature::Awaitable;
use crate::tokens::{as_group, is_punct, is_word, mentions, refill, stream, take_apart};

/// The function with its guards around its future; `None` if it has no future or no guard.
pub fn wrap(function: &Function) -> Result<Option<TokenStream>> {
    if function.guards.is_empty() && !Facade::carries(&function.additions) {
        return Ok(None);
    }
    if function.signature.syntax.asyncness.is_some() {
        return async_fn(function).map(Some);
    }
    let tokens = take_apart(function.statements.clone());
    match blocked_on(function, &tokens).or_else(|| pinned_tail(function, &tokens)) {
        Some(statements) => Ok(Some(
            function.with(&function.signature.parameters, statements),
        )),
        None => returned_future(function),
    }
}

fn guarded(function: &Function, mut future: TokenStream) -> TokenStream {
    let facade = &function.facade;
    if Facade::carries(&function.additions) {
        future = facade.carried(future);
    }
    let guards = function.guards.iter();
    guards.rfold(future, |inner, guard| facade.around(guard, inner))
}

/// The body of an `async fn` moves into a wrapped block.
fn async_fn(function: &Function) -> Result<TokenStream> {
    // A `return` that never runs gives the block its output type before the body is checked, which
    // `?` and coercions such as `Box<T>` to `Box<dyn Trait>` depend on.
    let hint = match function.signature.return_type() {
        None | Some(Type::Never(_) | Type::ImplTrait(_)) => TokenStream::new(),
        Some(_) => {
            let output = function.signature.nameable_return_type()?;
            quote! {
                if let ::core::option::Option::Some(__output) = ::core::option::Option::None::<#output> {
                    return __output;
                }
            }
        }
    };
    let (parameters, block) = capturing(function, hint)?;
    let private = function.facade.private();
    let future = guarded(
        function,
        quote!(#private::with_shortcut(&mut __shortcut, async move #block)),
    );
    let statements = quote!(let mut __shortcut = ::core::marker::PhantomData; #future.await);
    Ok(function.with(&parameters, statements))
}

/// The statements of a `main` or a test that tokio's attribute has expanded already, to
/// `let body = async { ... };` and a runtime that blocks on it. `None` for any other function.
fn blocked_on(function: &Function, tokens: &[TokenTree]) -> Option<TokenStream> {
    let [binding, name, equals, keyword, block, rest @ ..] = tokens else {
        return None;
    };
    let is_expanded = (function.additions.run.is_some() || function.item.has_attribute("test"))
        && is_word(binding, "let")
        && is_word(name, "body")
        && is_word(keyword, "async")
        && as_group(block, Delimiter::Brace).is_some()
        && mentions(stream(rest), "block_on");
    is_expanded.then(|| {
        let future = guarded(function, quote!(#keyword #block));
        quote!(#binding #name #equals #future #(#rest)*)
    })
}

/// The statements of a function whose value is `Box::pin(future)`, as `async_trait` generates. The
/// wrapper goes inside the box that is there already.
fn pinned_tail(function: &Function, tokens: &[TokenTree]) -> Option<TokenStream> {
    let (last, before) = tokens.split_last()?;
    let argument = as_group(last, Delimiter::Parenthesis)?;
    let ends_statement = |it| is_punct(it, ';') || as_group(it, Delimiter::Brace).is_some();
    let start = before.iter().rposition(ends_statement);
    let callee = stream(&before[start.map_or(0, |it| it + 1)..]);
    let callee = syn::parse2::<syn::ExprPath>(callee).ok()?.path;
    let owner = callee.segments.iter().nth_back(1)?;
    let is_the_only_future = match function.signature.awaitable() {
        Some(_) => !may_return(stream(before)),
        // The return type may be an alias for a boxed future, or for something else.
        None => is_async_block(argument.stream()) && !mentions(stream(before), "return"),
    };
    (owner.ident == "Box" && is_named(&callee, "pin") && is_the_only_future).then(|| {
        let argument = refill(argument, guarded(function, argument.stream()));
        quote!(#(#before)* #argument)
    })
}

/// A plain function that returns a future in any other way.
fn returned_future(function: &Function) -> Result<Option<TokenStream>> {
    let Some(awaitable) = function.signature.awaitable() else {
        return Ok(None);
    };
    if awaitable == Awaitable::Opaque && !may_return(function.statements.clone()) {
        // Inside a tuple, a body of one line does not count as unused braces.
        let block = function.block(function.statements.clone());
        let future = guarded(function, quote!((#block,).0));
        return Ok(Some(function.with(&function.signature.parameters, future)));
    }
    // `return` would pass the wrapper by, so the body runs as a closure, which has no caller to track.
    if function.item.has_attribute("track_caller") {
        return Ok(None);
    }
    let (parameters, block) = capturing(function, TokenStream::new())?;
    let private = function.facade.private();
    let output = function.signature.nameable_return_type()?;
    let future = guarded(function, quote!(#private::run::<#output>(move || #block)));
    let future = match awaitable {
        Awaitable::Opaque => future,
        Awaitable::Boxed => quote!(#private::Box::pin(#future)),
    };
    Ok(Some(function.with(&parameters, future)))
}

fn is_async_block(argument: TokenStream) -> bool {
    let mut tokens = take_apart(argument);
    tokens.retain(|it| !is_word(it, "move") && !is_punct(it, ','));
    matches!(&tokens[..], [keyword, TokenTree::Group(_)] if is_word(keyword, "async"))
}

/// Whether there is a `return` outside async blocks, or a macro call, which may hide one.
fn may_return(statements: TokenStream) -> bool {
    let tokens = Vec::from_iter(statements);
    (1..=tokens.len()).any(|end| match &tokens[..end] {
        [.., TokenTree::Ident(_), bang, TokenTree::Group(_)] if is_punct(bang, '!') => true,
        [.., before, TokenTree::Group(_)] if is_word(before, "async") => false,
        [.., before, _, TokenTree::Group(_)] if is_word(before, "async") => false,
        [.., TokenTree::Group(group)] => may_return(group.stream()),
        [.., last] => is_word(last, "return"),
        [] => false,
    })
}

/// The parameter list, and the body for a `move` block or closure that takes over every argument
/// and then does `first`.
///
/// That drops its captures in the order in which it mentions them, so they are mentioned last to
/// first. From the first pattern on they are bound anew, as rustc binds them itself.
fn capturing(function: &Function, first: TokenStream) -> Result<(Group, Group)> {
    let (mut parameters, mut mentioned, mut bound) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_renamed = false;
    for (at, parameter) in function.signature.each_parameter()?.iter().enumerate() {
        let attributes = |names: &[&str]| {
            let chosen = parameter.attributes.iter();
            let chosen = chosen.filter(|it| names.iter().any(|name| it.path().is_ident(name)));
            quote!(#(#chosen)*)
        };
        let cfg = attributes(&["cfg"]);
        if let Some(variable) = parameter.variable.as_ref().filter(|_| bound.is_empty()) {
            let allow = (variable.to_string().starts_with('_'))
                .then(|| quote!(#[allow(clippy::used_underscore_binding)]));
            parameters.push(parameter.written.clone());
            mentioned.insert(0, quote!(#cfg #allow let _ = &#variable;));
            continue;
        }
        let name = format_ident!("argument{at}", span = Span::mixed_site());
        let (pattern, typed) = (&parameter.pattern, &parameter.typed);
        is_renamed = true;
        parameters.push(quote!(#cfg #name #typed));
        mentioned.insert(0, quote!(#cfg let _ = &#name;));
        if !bound.is_empty() || !parameter.is_wildcard {
            let lints = attributes(&["allow", "expect"]);
            bound.push(quote!(#cfg let mut #name = #name; #cfg #lints let #pattern = #name;));
        }
    }
    let mut list = function.signature.parameters.clone();
    if is_renamed {
        list = refill(&list, quote!(#(#parameters),*));
    }
    let statements = if bound.is_empty() {
        function.after_a_statement()
    } else {
        // An arm drops its temporaries, which before edition 2024 would outlive what is bound here.
        let block = function.block(function.statements.clone());
        quote!(match () { () => #block })
    };
    let body = function.block(quote!(#(#mentioned)* #(#bound)* #first #statements));
    Ok((list, body))
}
