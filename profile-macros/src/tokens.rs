//! Takes token streams apart without changing what they mean.
//!
//! `macro_rules!` puts an invisible group around each fragment, so that `x * $by` multiplies by all
//! of `1 + 2`. rustc honours such a group only in a stream that is handed back whole, and ignores
//! one that a procedural macro has iterated over. So a stream that needs no change is never rebuilt,
//! and one that does goes through [`take_apart`].

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Expr, Result, Type};

/// The tokens of a stream, with parentheses for the invisible groups that matter, and the
/// contents of the others. Visible groups are untouched.
pub fn take_apart(stream: TokenStream) -> Vec<TokenTree> {
    let written: Vec<_> = stream.into_iter().collect();
    let mut tokens = Vec::new();
    for (at, token) in written.iter().enumerate() {
        let Some(fragment) = as_group(token, Delimiter::None) else {
            tokens.push(token.clone());
            continue;
        };
        if needs_parentheses(fragment.stream(), &written[at + 1..]) {
            let mut group = Group::new(Delimiter::Parenthesis, fragment.stream());
            // As the macro's own, they are exempt from `unused_parens`.
            group.set_span(Span::call_site().located_at(fragment.span()));
            tokens.push(group.into());
        } else {
            tokens.extend(take_apart(fragment.stream()));
        }
    }
    tokens
}

/// Whether a fragment's tokens could bind to their neighbours.
fn needs_parentheses(fragment: TokenStream, after: &[TokenTree]) -> bool {
    let is_called =
        matches!(after, [TokenTree::Group(it), ..] if it.delimiter() != Delimiter::Brace);
    let is_followed_by = |at, wanted| after.get(at).is_some_and(|it| is_punct(it, wanted));
    if fragment.clone().into_iter().nth(1).is_none() {
        return false;
    }
    match syn::parse2(fragment.clone()) {
        Ok(Expr::Assign(_) | Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => true,
        Ok(Expr::Break(_) | Expr::Closure(_) | Expr::Return(_) | Expr::Struct(_)) => true,
        // `$field()` calls the field's value, and no method.
        Ok(Expr::Field(_)) => is_called,
        // Only a postfix binds tighter. These may also be types, patterns and generic arguments.
        Ok(Expr::RawAddr(_) | Expr::Reference(_) | Expr::Unary(_)) => {
            is_called || is_followed_by(0, '?') || is_followed_by(0, '.') && !is_followed_by(1, '.')
        }
        _ => match syn::parse2(fragment) {
            Ok(Type::ImplTrait(it)) => it.bounds.len() > 1,
            Ok(Type::TraitObject(it)) => it.bounds.len() > 1,
            _ => false,
        },
    }
}

/// What `parse` gives, and the tokens that it read. `input` must come from [`take_apart`].
pub fn with_tokens<T>(
    input: ParseStream,
    parse: fn(ParseStream) -> Result<T>,
) -> Result<(T, TokenStream)> {
    let mut cursor = input.cursor();
    let value = parse(input)?;
    let mut tokens = TokenStream::new();
    while cursor < input.cursor()
        && let Some((token, rest)) = cursor.token_tree()
    {
        tokens.extend([token]);
        cursor = rest;
    }
    Ok((value, tokens))
}

pub fn is_word(token: &TokenTree, wanted: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == wanted)
}

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

pub fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// Whether the word occurs at any depth.
pub fn mentions(tokens: TokenStream, wanted: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => is_word(&token, wanted),
    })
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// A group of the user's with other contents. It keeps its span, and so its edition's rules.
pub fn refill(original: &Group, inside: TokenStream) -> Group {
    let mut group = Group::new(original.delimiter(), inside);
    group.set_span(original.span());
    group
}

/// Splits the inside of a body into its `#![...]`, which must stay first, and the rest.
pub fn split_inner_attributes(body: &Group) -> (TokenStream, TokenStream) {
    let opens_with_one = |tokens: &[TokenTree]| match tokens {
        [hash, bang, _] => is_punct(hash, '#') && is_punct(bang, '!'),
        _ => false,
    };
    if !opens_with_one(&Vec::from_iter(body.stream().into_iter().take(3))) {
        return (TokenStream::new(), body.stream());
    }
    let tokens = take_apart(body.stream());
    let end = 3 * tokens.chunks(3).take_while(|it| opens_with_one(it)).count();
    (stream(&tokens[..end]), stream(&tokens[end..]))
}
