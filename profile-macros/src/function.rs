//! Puts a function's additions into its body.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

use crate::facade::{Facade, RECORD};
use crate::future::Work;
use crate::item::{Item, inner_attributes};
use crate::signature::Signature;
use crate::tokens::{as_group, join, refill, stream, word};
use crate::validate::Additions;

#[rustfmt::skip]
const ITEM_WORDS: &[&str] = &[
    "async", "const", "enum", "extern", "fn", "impl", "macro_rules", "mod", "pub", "static",
    "struct", "thread_local", "trait", "type", "union", "unsafe", "use",
];

pub struct Function<'a> {
    pub item: &'a Item<'a>,
    pub signature: Signature<'a>,
    pub body: &'a Group,
    pub additions: Additions,
    pub facade: Facade,
}

impl Function<'_> {
    /// `None` if there is nothing to add.
    pub fn expand(&self) -> Option<TokenStream> {
        let Self {
            signature,
            body,
            facade,
            ..
        } = self;
        let mut setup = facade.setup(&self.additions);
        let guards = facade.guards(&self.additions);
        if setup.is_empty() && guards.is_empty() {
            return None;
        }
        let carries = RECORD && self.additions.run.is_some();
        let tokens: Vec<_> = body.stream().into_iter().collect();
        let (attributes, statements) = inner_attributes(&tokens);
        let work = Work {
            function: self,
            statements,
            wrap: &|future| {
                let future = if carries {
                    facade.carried(future)
                } else {
                    future
                };
                guards
                    .iter()
                    .rfold(future, |inner, guard| guard.around(inner))
            },
        };

        let mut parameters = TokenTree::from(signature.parameters.clone()).into();
        let wrapped = if guards.is_empty() && !carries {
            None
        } else if self.item.qualifier("async").is_some() {
            let awaited;
            (parameters, awaited) = work.async_fn();
            Some(awaited)
        } else {
            work.blocked_on().or_else(|| work.returned_future())
        };
        let statements = wrapped.unwrap_or_else(|| {
            setup.extend(guards.iter().map(|guard| guard.hold()));
            self.after_a_statement(statements)
        });
        let body = refill(body, join(&[stream(attributes), join(&setup), statements]));
        Some(join(&[
            stream(signature.before),
            parameters,
            stream(signature.after),
            body,
        ]))
    }

    /// The user's statements, ready to follow one of ours.
    ///
    /// They go in as they are, which keeps rustc's messages the same. Only those that may open with
    /// an item get a block of their own, or `clippy::items_after_statements` would blame the user.
    pub fn after_a_statement(&self, statements: &[TokenTree]) -> TokenStream {
        let opens_with_item = match statements {
            [_, second, ..] if as_group(second, Delimiter::Brace).is_some() => false,
            [TokenTree::Punct(first), ..] => first.as_char() == '#',
            [first, ..] => ITEM_WORDS.contains(&&*word(first)),
            [] => false,
        };
        if opens_with_item {
            refill(self.body, stream(statements))
        } else {
            stream(statements)
        }
    }
}
