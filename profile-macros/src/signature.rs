//! Parses the parameters and return type of a function, and keeps their tokens.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, FnArg, GenericArgument, Generics, Pat, PathArguments, Result, ReturnType, Token,
    Type, TypeImplTrait, TypeParamBound,
};

use crate::item::is_named;
use crate::tokens::{is_word, mentions, refill, stream, take_apart, with_tokens};

pub struct Signature<'a> {
    pub syntax: &'a syn::Signature,
    /// The item's tokens up to the parameters, attributes included.
    pub before: TokenStream,
    pub parameters: Group,
    /// The tokens from the parameters to the body.
    pub after: TokenStream,
    /// The return type; empty if there is none.
    returns: TokenStream,
}

/// The kinds of return type whose work is done when they are awaited.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaitable {
    /// `impl Future`, with no bound that a wrapper would lose.
    Opaque,
    /// `Pin<Box<dyn Future>>`, or one of its usual aliases.
    Boxed,
}

/// `#[attribute] pattern: Type`, or a form of `self`.
pub struct Parameter {
    pub written: TokenStream,
    pub attributes: Vec<Attribute>,
    /// The one variable that holds the whole argument, if there is one.
    pub variable: Option<Ident>,
    pub is_wildcard: bool,
    pub pattern: TokenStream,
    /// From the colon on.
    pub typed: TokenStream,
}

impl<'a> Signature<'a> {
    /// `syntax` is what `head` parses to.
    pub fn parse(head: &[TokenTree], syntax: &'a syn::Signature) -> Result<Self> {
        let qualifiers = head.iter().take_while(|it| !is_word(it, "fn")).count();
        let (named, rest) = head.split_at(qualifiers + 2);
        let parser = |input: ParseStream| {
            let (_, generics) = with_tokens(input, Generics::parse)?;
            let parameters = input.parse()?;
            let (_, output) = with_tokens(input, ReturnType::parse)?;
            let bounds: TokenStream = input.parse()?;
            Ok(Self {
                syntax,
                before: quote!(#(#named)* #generics),
                parameters,
                after: quote!(#output #bounds),
                returns: output.into_iter().skip("->".len()).collect(),
            })
        };
        parser.parse2(stream(rest))
    }

    pub fn is_main(&self) -> bool {
        self.syntax.ident == "main" && self.syntax.inputs.is_empty()
    }

    pub fn each_parameter(&self) -> Result<Punctuated<Parameter, Token![,]>> {
        Punctuated::parse_terminated.parse2(stream(&take_apart(self.parameters.stream())))
    }

    pub fn return_type(&self) -> Option<&Type> {
        match &self.syntax.output {
            ReturnType::Type(_, it) => Some(unbracketed(it)),
            ReturnType::Default => None,
        }
    }

    /// The return type with `_` for each `impl Trait`, which can't be written in an expression.
    pub fn nameable_return_type(&self) -> Result<TokenStream> {
        without_impl.parse2(self.returns.clone())
    }

    pub fn awaitable(&self) -> Option<Awaitable> {
        let returned = self.return_type()?;
        let pointee = argument_of(returned, "Pin").and_then(|it| argument_of(it, "Box"));
        match (returned, pointee) {
            (Type::ImplTrait(it), _) => only_a_future(&it.bounds).then_some(Awaitable::Opaque),
            (_, Some(Type::TraitObject(it))) => {
                only_a_future(&it.bounds).then_some(Awaitable::Boxed)
            }
            (Type::Path(it), _) => (is_named(&it.path, "BoxFuture")
                || is_named(&it.path, "LocalBoxFuture"))
            .then_some(Awaitable::Boxed),
            _ => None,
        }
    }
}

impl Parse for Parameter {
    fn parse(input: ParseStream) -> Result<Self> {
        let (syntax, written) = with_tokens(input, FnArg::parse)?;
        let (variable, is_wildcard) = match &syntax {
            FnArg::Receiver(it) => (Some(Ident::new("self", it.self_token.span)), false),
            FnArg::Typed(it) => match &*it.pat {
                Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none() => {
                    (Some(it.ident.clone()), false)
                }
                other => (None, matches!(other, Pat::Wild(_))),
            },
        };
        let parts = |input: ParseStream| {
            let attributes = Attribute::parse_outer(input)?;
            let pattern = match syntax {
                FnArg::Receiver(_) => TokenStream::new(),
                FnArg::Typed(_) => with_tokens(input, Pat::parse_single)?.1,
            };
            Ok(Self {
                written: written.clone(),
                attributes,
                variable,
                is_wildcard,
                pattern,
                typed: input.parse()?,
            })
        };
        parts.parse2(written.clone())
    }
}

fn unbracketed(it: &Type) -> &Type {
    match it {
        Type::Group(it) => unbracketed(&it.elem),
        Type::Paren(it) => unbracketed(&it.elem),
        _ => it,
    }
}

/// The `T` of `name<T>`.
fn argument_of<'a>(outer: &'a Type, name: &str) -> Option<&'a Type> {
    let Type::Path(outer) = outer else {
        return None;
    };
    let last = outer.path.segments.last().filter(|it| it.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first()? {
        GenericArgument::Type(it) => Some(unbracketed(it)),
        _ => None,
    }
}

fn only_a_future(bounds: &Punctuated<TypeParamBound, Token![+]>) -> bool {
    let traits = || {
        bounds.iter().filter_map(|bound| match bound {
            TypeParamBound::Trait(it) => Some(&it.path),
            _ => None,
        })
    };
    let kept = ["Future", "Send", "Sync", "Unpin"];
    traits().any(|path| is_named(path, "Future"))
        && traits().all(|path| kept.iter().any(|name| is_named(path, name)))
}

fn without_impl(input: ParseStream) -> Result<TokenStream> {
    let mut tokens = TokenStream::new();
    while !input.is_empty() {
        if input.peek(Token![impl]) {
            input.parse::<TypeImplTrait>()?;
            tokens.extend(quote!(_));
            continue;
        }
        tokens.extend([match input.parse()? {
            TokenTree::Group(group) if mentions(group.stream(), "impl") => {
                let inside = stream(&take_apart(group.stream()));
                refill(&group, without_impl.parse2(inside)?).into()
            }
            token => token,
        }]);
    }
    Ok(tokens)
}
