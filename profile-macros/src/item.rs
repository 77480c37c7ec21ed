//! Parses the outline of an item: all but its body.

use proc_macro2::{Delimiter, Group, Span, TokenTree};
use quote::quote;
use syn::{Attribute, Error, ImplItemFn, Meta, Result, TraitItemFn};

use crate::tokens::{as_group, is_punct, mentions, stream};

/// A function, `impl` block, trait or module, with a body.
pub struct Item<'a> {
    /// The tokens before the body. Each attribute is two of them.
    pub head: &'a [TokenTree],
    pub body: &'a Group,
    pub attributes: Vec<Attribute>,
    pub shape: Shape,
}

pub enum Shape {
    Function(Box<syn::Signature>),
    Module,
    /// An `impl` block, or a trait, whose default methods have bodies too.
    Methods,
}

impl<'a> Item<'a> {
    /// The item that `tokens` start with, or why it can't be marked.
    pub fn parse(tokens: &'a [TokenTree]) -> Result<Self> {
        let end = tokens.iter().position(|token| is_punct(token, ';'));
        // Braces also occur in types: the body is the first pair that completes an item.
        for (at, token) in tokens[..end.unwrap_or(tokens.len())].iter().enumerate() {
            let Some(body) = as_group(token, Delimiter::Brace) else {
                continue;
            };
            let head = &tokens[..at];
            let outline = quote!(#(#head)* {});
            let (attributes, shape) = match syn::parse2::<ImplItemFn>(outline.clone()) {
                Ok(it) => (it.attrs, Shape::Function(it.sig.into())),
                Err(_) => match syn::parse2(outline) {
                    Ok(syn::Item::Mod(it)) => (it.attrs, Shape::Module),
                    Ok(syn::Item::Impl(it)) => (it.attrs, Shape::Methods),
                    Ok(syn::Item::Trait(it)) => (it.attrs, Shape::Methods),
                    Ok(_) => break,
                    Err(_) => continue,
                },
            };
            return Ok(Self {
                head,
                body,
                attributes,
                shape,
            });
        }
        let declaration = end.map(|end| syn::parse2::<TraitItemFn>(stream(&tokens[..=end])));
        let message = match declaration {
            Some(Ok(_)) => "a function without a body can't be profiled; mark its implementations",
            _ => "`#[profiled]` goes on a function, an `impl` block, a trait or an inline module",
        };
        Err(Error::new(Span::call_site(), message))
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        self.attributes.iter().any(|it| is_named(it.path(), name))
    }

    /// Whether it has `#[name(...)]` with `word` anywhere between the parentheses.
    pub fn attribute_with(&self, name: &str, word: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|it| {
            matches!(&it.meta, Meta::List(list)
                if list.path.is_ident(name) && mentions(list.tokens.clone(), word))
        })
    }
}

/// Whether a path ends in `name`, as `tokio::main` does in `main`.
pub fn is_named(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|it| it.ident == name)
}
