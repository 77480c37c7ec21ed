//! Parses the parameters and return type of a function.

use proc_macro::{Delimiter, Group, TokenTree};

use crate::item::{Attribute, Item, outer_attributes};
use crate::tokens::{as_group, find_outside_angles, is_operator, is_punct, path_end, split, word};

pub struct Signature<'a> {
    pub name: String,
    /// The item's tokens up to the parameters, attributes included.
    pub before: &'a [TokenTree],
    pub parameters: &'a Group,
    /// The tokens from the parameters to the body.
    pub after: &'a [TokenTree],
    /// The return type; empty if there is none.
    pub returns: &'a [TokenTree],
}

/// The kinds of return type whose work is done when they are awaited.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaitable {
    /// `impl Future`, with no bound that a wrapper would lose.
    Opaque,
    /// `Pin<Box<dyn Future>>`, or one of its usual aliases.
    Boxed,
}

impl<'a> Signature<'a> {
    /// `None` for what is not a function with a body.
    pub fn parse(item: &Item<'a>) -> Option<Self> {
        let named = item.head.get(item.keyword + 1..)?;
        let at = find_outside_angles(named, &|at| {
            as_group(&named[at], Delimiter::Parenthesis).is_some()
        })?;
        let after = &named[at + 1..];
        let end = after.iter().position(|token| word(token) == "where");
        let all = item.before_body();
        Some(Self {
            name: word(&named[0]),
            before: &all[..all.len() - after.len() - 1],
            parameters: as_group(&named[at], Delimiter::Parenthesis)?,
            after,
            returns: after[..end.unwrap_or(after.len())]
                .get(2..)
                .unwrap_or_default(),
        })
    }

    pub fn is_main(&self) -> bool {
        self.name == "main" && self.parameters.stream().is_empty()
    }

    pub fn awaitable(&self) -> Option<Awaitable> {
        if let [keyword, bounds @ ..] = self.returns
            && word(keyword) == "impl"
        {
            return only_a_future(bounds).then_some(Awaitable::Opaque);
        }
        let boxed = match generic_argument(self.returns, "Pin")
            .and_then(|it| generic_argument(it, "Box"))
        {
            Some([keyword, bounds @ ..]) => word(keyword) == "dyn" && only_a_future(bounds),
            _ => matches!(&*path_end(self.returns).0, "BoxFuture" | "LocalBoxFuture"),
        };
        boxed.then_some(Awaitable::Boxed)
    }
}

/// The `T` of `name<T>`.
fn generic_argument<'a>(tokens: &'a [TokenTree], name: &str) -> Option<&'a [TokenTree]> {
    match path_end(tokens) {
        (found, [_, argument @ .., _]) if found == name => split(argument, ',').first().copied(),
        _ => None,
    }
}

fn only_a_future(bounds: &[TokenTree]) -> bool {
    let names: Vec<_> = split(bounds, '+').iter().map(|it| path_end(it).0).collect();
    // A lifetime has no name here.
    let kept = |name: &String| matches!(&**name, "Future" | "Send" | "Sync" | "Unpin" | "use" | "");
    names.iter().any(|name| name == "Future") && names.iter().all(kept)
}

/// `#[attribute] pattern: Type`, or a form of `self`.
pub struct Parameter<'a> {
    pub attributes: Vec<Attribute<'a>>,
    pub pattern: &'a [TokenTree],
    /// From the colon on.
    pub typed: &'a [TokenTree],
}

impl<'a> Parameter<'a> {
    pub fn parse(tokens: &'a [TokenTree]) -> Self {
        let (attributes, rest) = outer_attributes(tokens);
        let mut colon = 0;
        while colon < rest.len() {
            if is_operator(rest, colon, [':', ':']) {
                colon += 2;
            } else if is_punct(&rest[colon], ':') {
                break;
            } else {
                colon += 1;
            }
        }
        let (pattern, typed) = rest.split_at(colon);
        Self {
            attributes,
            pattern,
            typed,
        }
    }

    /// The one variable that holds the whole argument, if there is one.
    pub fn variable(&self) -> Option<&'a TokenTree> {
        let (last, before) = self.pattern.split_last()?;
        let plain = before.iter().all(|token| word(token) == "mut");
        match word(last).as_str() {
            "self" => Some(last),
            "" | "_" => None,
            _ => plain.then_some(last),
        }
    }
}
