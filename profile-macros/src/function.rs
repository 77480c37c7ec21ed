//! Puts a function's additions into its body.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use crate::facade::{Facade, Guard};
use crate::item::Item;
use crate::signature::Signature;
use crate::tokens::{as_group, is_punct, is_word, refill, split_inner_attributes};
use crate::validate::Additions;

#[rustfmt::skip]
const ITEM_WORDS: &[&str] = &[
    "async", "const", "enum", "extern", "fn", "impl", "macro_rules", "mod", "pub", "static",
    "struct", "thread_local", "trait", "type", "union", "unsafe", "use",
];

pub struct Function<'a> {
    pub item: &'a Item<'a>,
    pub signature: Signature<'a>,
    pub additions: Additions,
    pub facade: Facade,
    pub guards: Vec<Guard>,
    /// The body, without its inner attributes.
    pub statements: TokenStream,
    /// The inner attributes, and what `main` does first.
    opening: TokenStream,
}

impl<'a> Function<'a> {
    /// `None` if there is nothing to add.
    pub fn new(
        item: &'a Item,
        signature: Signature<'a>,
        additions: Additions,
        facade: Facade,
    ) -> Option<Self> {
        let (setup, guards) = (facade.setup(&additions), facade.guards(&additions));
        if setup.is_empty() && guards.is_empty() {
            return None;
        }
        let (attributes, statements) = split_inner_attributes(item.body);
        Some(Self {
            item,
            signature,
            additions,
            facade,
            guards,
            statements,
            opening: quote!(#attributes #setup),
        })
    }

    /// The function, with its guards held from its first statement until it returns.
    pub fn holding_guards(&self) -> TokenStream {
        let guards = self.guards.iter().map(|guard| self.facade.hold(guard));
        let statements = self.after_a_statement();
        self.with(&self.signature.parameters, quote!(#(#guards)* #statements))
    }

    /// The function, with other parameters and statements.
    pub fn with(&self, parameters: &Group, statements: TokenStream) -> TokenStream {
        let (Signature { before, after, .. }, opening) = (&self.signature, &self.opening);
        let body = self.block(quote!(#opening #statements));
        quote!(#before #parameters #after #body)
    }

    /// A block with the braces of the function's body.
    pub fn block(&self, statements: TokenStream) -> Group {
        refill(self.item.body, statements)
    }

    /// The user's statements, ready to follow one of ours.
    ///
    /// They go in as they are, which keeps rustc's messages the same. Only those that may open with
    /// an item get a block of their own, or `clippy::items_after_statements` would blame the user.
    pub fn after_a_statement(&self) -> TokenStream {
        let statements = self.statements.clone();
        let opening: Vec<TokenTree> = statements.clone().into_iter().take(2).collect();
        let opens_with_item = match &opening[..] {
            [_, second] if as_group(second, Delimiter::Brace).is_some() => false,
            [first, ..] => is_punct(first, '#') || ITEM_WORDS.iter().any(|it| is_word(first, it)),
            [] => false,
        };
        if opens_with_item {
            self.block(statements).into_token_stream()
        } else {
            statements
        }
    }
}
