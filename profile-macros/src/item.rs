//! Parses the outline of an item: its attributes, what it is, and where its body starts.

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

use crate::tokens::{as_group, find_outside_angles, flatten, is_punct, path_end, word};

/// `#[...]`, or `#![...]`.
pub struct Attribute<'a> {
    pub tokens: &'a [TokenTree],
    pub inside: Vec<TokenTree>,
}

impl Attribute<'_> {
    /// The last name of its path: `main` for `#[tokio::main]`.
    pub fn name(&self) -> String {
        path_end(&self.inside).0
    }

    /// Its path, and what is between the parentheses after that.
    pub fn path_and_arguments(&self) -> (&[TokenTree], TokenStream) {
        match self.inside.split_last() {
            Some((TokenTree::Group(arguments), path)) => (path, arguments.stream()),
            _ => (&self.inside, TokenStream::new()),
        }
    }
}

/// The attributes that `tokens` start with, and the rest.
pub fn outer_attributes(mut tokens: &[TokenTree]) -> (Vec<Attribute<'_>>, &[TokenTree]) {
    let mut attributes = Vec::new();
    while let [hash, TokenTree::Group(brackets), rest @ ..] = tokens
        && is_punct(hash, '#')
    {
        attributes.push(Attribute {
            tokens: &tokens[..2],
            inside: flatten(brackets.stream()),
        });
        tokens = rest;
    }
    (attributes, tokens)
}

/// Splits the inside of a body into its `#![...]`, which must stay first, and the rest.
pub fn inner_attributes(tokens: &[TokenTree]) -> (&[TokenTree], &[TokenTree]) {
    let mut end = 0;
    while matches!(&tokens[end..], [hash, bang, _, ..] if is_punct(hash, '#') && is_punct(bang, '!'))
    {
        end += 3;
    }
    tokens.split_at(end)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Function,
    Module,
    /// An `impl` block, or a trait, whose default methods have bodies too.
    Methods,
    /// A constant, static, alias or import: it ends at a `;`, whatever braces it holds.
    Statement,
    Other,
}

pub struct Item<'a> {
    pub tokens: &'a [TokenTree],
    pub attributes: Vec<Attribute<'a>>,
    /// The tokens after the attributes, without the body.
    pub head: &'a [TokenTree],
    pub shape: Shape,
    /// The index in `head` of the word that gives the shape.
    pub keyword: usize,
    pub body: Option<&'a Group>,
}

impl<'a> Item<'a> {
    /// The first item of `tokens`. It is never empty, unless they are.
    pub fn parse(tokens: &'a [TokenTree]) -> Self {
        let (attributes, rest) = outer_attributes(tokens);
        let (shape, keyword) = shape(rest);
        let end = if shape == Shape::Statement {
            rest.iter().position(|token| is_punct(token, ';'))
        } else {
            find_outside_angles(rest, &|at| {
                is_punct(&rest[at], ';') || as_group(&rest[at], Delimiter::Brace).is_some()
            })
        };
        let length = tokens.len() - rest.len() + end.map_or(rest.len(), |end| end + 1);
        Self {
            tokens: &tokens[..length],
            attributes,
            head: &rest[..end.unwrap_or(rest.len())],
            shape,
            keyword,
            body: end.and_then(|end| as_group(&rest[end], Delimiter::Brace)),
        }
    }

    /// All but the body of an item that has one.
    pub fn before_body(&self) -> &'a [TokenTree] {
        &self.tokens[..self.tokens.len() - 1]
    }

    /// Where `const`, `async` or the like comes before the keyword.
    pub fn qualifier(&self, wanted: &str) -> Option<Span> {
        let mut qualifiers = self.head[..self.keyword].iter();
        qualifiers
            .find(|it| word(it) == wanted)
            .map(TokenTree::span)
    }

    /// Why it is no function that can be marked, and where.
    pub fn obstacle(&self) -> Option<(Span, &'static str)> {
        if self.shape != Shape::Function {
            return Some((
                Span::call_site(),
                "`#[profiled]` goes on a function, an `impl` block, a trait or an inline module",
            ));
        }
        if let Some(span) = self.qualifier("const") {
            return Some((
                span,
                "a `const fn` can't be profiled, as it may run at compile time; remove `const`, or mark its caller",
            ));
        }
        if self.body.is_none() {
            return Some((
                Span::call_site(),
                "a function without a body can't be profiled; mark its implementations",
            ));
        }
        let is_naked = |it: &&Attribute| {
            it.name() == "unsafe" && it.path_and_arguments().1.to_string() == "naked"
        };
        let naked = self.attributes.iter().find(is_naked)?;
        Some((
            naked.tokens[1].span(),
            "a naked function holds only assembly, so it can't be profiled; mark its caller",
        ))
    }
}

fn shape(head: &[TokenTree]) -> (Shape, usize) {
    let mut otherwise = Shape::Other;
    for (at, token) in head.iter().enumerate() {
        match word(token).as_str() {
            "fn" => return (Shape::Function, at),
            "mod" => return (Shape::Module, at),
            "impl" | "trait" => return (Shape::Methods, at),
            "static" | "type" | "use" => return (Shape::Statement, at),
            "const" => otherwise = Shape::Statement,
            "pub" | "default" | "async" | "unsafe" | "safe" | "extern" | "auto" => {}
            // The scope of `pub(crate)`, and the ABI of `extern "C"`.
            _ if as_group(token, Delimiter::Parenthesis).is_some() => {}
            _ if matches!(token, TokenTree::Literal(_)) => {}
            _ => break,
        }
    }
    (otherwise, 0)
}
