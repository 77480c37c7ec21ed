//! Reading and writing token trees.

use proc_macro::{Delimiter, Group, Literal, Spacing, Span, TokenStream, TokenTree};

/// The tokens of a stream, without the invisible groups that `macro_rules!` puts around fragments.
pub fn flatten(stream: TokenStream) -> Vec<TokenTree> {
    let mut tokens = Vec::new();
    for token in stream {
        match as_group(&token, Delimiter::None) {
            Some(fragment) => tokens.extend(flatten(fragment.stream())),
            None => tokens.push(token),
        }
    }
    tokens
}

/// The text of an identifier or keyword; empty for any other token.
pub fn word(token: &TokenTree) -> String {
    match token {
        TokenTree::Ident(ident) => ident.to_string(),
        _ => String::new(),
    }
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

/// The value of a string literal, raw or not.
pub fn as_string(token: &TokenTree) -> Option<String> {
    let literal = litrs::StringLit::try_from(token).ok()?;
    literal.suffix().is_empty().then(|| literal.value().into())
}

/// Whether the tokens at `at` are a two-character operator, such as `::` or `->`.
pub fn is_operator(tokens: &[TokenTree], at: usize, [first, second]: [char; 2]) -> bool {
    matches!(&tokens[at..], [TokenTree::Punct(one), other, ..]
        if one.as_char() == first && one.spacing() == Spacing::Joint && is_punct(other, second))
}

/// The index of the first wanted token that is outside `<...>`. A `>` with no `<` is outside.
pub fn find_outside_angles(tokens: &[TokenTree], wanted: &dyn Fn(usize) -> bool) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, token) in tokens.iter().enumerate() {
        if is_punct(token, '>') && at > 0 && is_operator(tokens, at - 1, ['-', '>']) {
            continue;
        } else if depth == 0 && wanted(at) {
            return Some(at);
        } else if is_punct(token, '<') {
            depth += 1;
        } else if is_punct(token, '>') {
            depth = depth.saturating_sub(1);
        }
    }
    None
}

/// The parts of a list of parameters, arguments or bounds. Empty parts are left out.
pub fn split(mut tokens: &[TokenTree], separator: char) -> Vec<&[TokenTree]> {
    let mut parts = Vec::new();
    while !tokens.is_empty() {
        let end = find_outside_angles(tokens, &|at| is_punct(&tokens[at], separator));
        let (part, rest) = tokens.split_at(end.unwrap_or(tokens.len()));
        parts.extend((!part.is_empty()).then_some(part));
        tokens = rest.get(1..).unwrap_or_default();
    }
    parts
}

/// The last name of the path that `tokens` start with, and what follows the path.
pub fn path_end(tokens: &[TokenTree]) -> (String, &[TokenTree]) {
    let (mut name, mut at) = (String::new(), 0);
    while at < tokens.len() {
        if is_operator(tokens, at, [':', ':']) {
            name.clear();
            at += 2;
        } else if name.is_empty() && matches!(tokens[at], TokenTree::Ident(_)) {
            name = word(&tokens[at]);
            at += 1;
        } else {
            break;
        }
    }
    (name, &tokens[at..])
}

/// Whether the word occurs at any depth.
pub fn mentions(tokens: &[TokenTree], wanted: &str) -> bool {
    tokens.iter().any(|token| match token {
        TokenTree::Group(group) => mentions(&flatten(group.stream()), wanted),
        _ => word(token) == wanted,
    })
}

/// The tokens of a fixed piece of code.
pub fn code(text: &str) -> TokenStream {
    text.parse().expect("the macro's own code is well formed")
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

pub fn join(parts: &[TokenStream]) -> TokenStream {
    parts.iter().cloned().collect()
}

pub fn string(value: &str) -> TokenStream {
    TokenTree::from(Literal::string(value)).into()
}

pub fn group(delimiter: Delimiter, inside: TokenStream) -> TokenStream {
    TokenTree::from(Group::new(delimiter, inside)).into()
}

pub fn parens(inside: TokenStream) -> TokenStream {
    group(Delimiter::Parenthesis, inside)
}

/// A group of the user's with other contents. It keeps its span, and so its edition's rules.
pub fn refill(original: &Group, inside: TokenStream) -> TokenStream {
    let mut group = Group::new(original.delimiter(), inside);
    group.set_span(original.span());
    TokenTree::from(group).into()
}

/// The same tokens, reported at `span`. Names still resolve as the macro's own do.
pub fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let place = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.into_iter().map(place).collect()
}
