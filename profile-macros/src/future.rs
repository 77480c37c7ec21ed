//! Expands functions whose work is done when they are awaited: it is the future that gets wrapped.

use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

use crate::function::Function;
use crate::signature::{Awaitable, Parameter};
use crate::tokens::{
    as_group, code, find_outside_angles, flatten, is_punct, join, mentions, parens, refill, split,
    stream, word,
};

/// The body of a function that may stand for a future.
pub struct Work<'a> {
    pub function: &'a Function<'a>,
    /// The body, without its inner attributes.
    pub statements: &'a [TokenTree],
    /// Puts the guards around a future.
    pub wrap: &'a dyn Fn(TokenStream) -> TokenStream,
}

impl Work<'_> {
    /// The parameters and statements of an `async fn`, whose body moves into a wrapped block.
    pub fn async_fn(&self) -> (TokenStream, TokenStream) {
        let (parameters, captures) = self.captures();
        let inside = join(&[
            captures,
            self.output_hint(),
            self.function.after_a_statement(self.statements),
        ]);
        let block = join(&[code("async move"), refill(self.function.body, inside)]);
        (parameters, join(&[(self.wrap)(block), code(".await")]))
    }

    /// The statements of a `main` or a test that tokio's attribute has expanded already, to
    /// `let body = async { ... };` and a runtime that blocks on it. `None` for any other function.
    pub fn blocked_on(&self) -> Option<TokenStream> {
        let Function {
            item, additions, ..
        } = self.function;
        let is_entry =
            additions.run.is_some() || item.attributes.iter().any(|it| it.name() == "test");
        let (binding, rest) = self.statements.split_at_checked(3)?;
        let (block, rest) = rest.split_at_checked(2)?;
        let expanded = is_entry
            && [&binding[0], &binding[1], &block[0]].map(word) == ["let", "body", "async"]
            && as_group(&block[1], Delimiter::Brace).is_some()
            && mentions(rest, "block_on");
        expanded.then(|| join(&[stream(binding), (self.wrap)(stream(block)), stream(rest)]))
    }

    /// The statements of a plain function that returns a future; `None` if it returns none.
    pub fn returned_future(&self) -> Option<TokenStream> {
        let awaitable = self.function.signature.awaitable();
        if let Some((before, argument)) = self.pinned_tail()
            && (awaitable.is_some()
                || argument
                    .stream()
                    .into_iter()
                    .next()
                    .is_some_and(|it| word(&it) == "async"))
            && !mentions(before, "return")
        {
            // What `async_trait` generates. The wrapper goes inside the box that is there already.
            return Some(join(&[
                stream(before),
                refill(argument, (self.wrap)(argument.stream())),
            ]));
        }
        let block = refill(self.function.body, stream(self.statements));
        // `return` would pass the wrapper by, so the body runs as a closure.
        let run = |output: TokenStream, block| {
            join(&[
                self.function.facade.private("run::<"),
                output,
                code(">"),
                parens(join(&[code("||"), block])),
            ])
        };
        Some(match awaitable? {
            Awaitable::Opaque if mentions(self.statements, "return") => {
                (self.wrap)(run(code("_"), block))
            }
            Awaitable::Opaque => {
                // Inside a tuple, a body of one line does not count as unused braces.
                let tuple = parens(join(&[block, code(",")]));
                (self.wrap)(join(&[tuple, code(".0")]))
            }
            Awaitable::Boxed => {
                let future = run(without_impl(self.function.signature.returns), block);
                join(&[
                    self.function.facade.private("Box::pin"),
                    parens((self.wrap)(future)),
                ])
            }
        })
    }

    /// For a body that ends in `Box::pin(...)`: all before the parentheses, and those.
    fn pinned_tail(&self) -> Option<(&[TokenTree], &Group)> {
        let (last, before) = self.statements.split_last()?;
        let argument = as_group(last, Delimiter::Parenthesis)?;
        matches!(before, [.., owner, _, _, name] if word(name) == "pin" && word(owner) == "Box")
            .then_some((before, argument))
    }

    /// The new parameter list, and statements that move every argument into the block.
    ///
    /// A block drops its captures in the order in which it mentions them, so they are mentioned
    /// last to first. From the first pattern on they are bound anew, as rustc binds them itself.
    fn captures(&self) -> (TokenStream, TokenStream) {
        let tokens = flatten(self.function.signature.parameters.stream());
        let (mut parameters, mut mentioned, mut bound) = (Vec::new(), Vec::new(), Vec::new());
        for (at, written) in split(&tokens, ',').into_iter().enumerate() {
            let parameter = Parameter::parse(written);
            let attributes = |names: &[&str]| -> TokenStream {
                let chosen = parameter
                    .attributes
                    .iter()
                    .filter(|it| names.contains(&&*it.name()));
                chosen.map(|it| stream(it.tokens)).collect()
            };
            let mut allow = "";
            let variable = if let Some(variable) = parameter.variable().filter(|_| bound.is_empty())
            {
                parameters.push(stream(written));
                if word(variable).starts_with('_') {
                    allow = "#[allow(clippy::used_underscore_binding)]";
                }
                TokenStream::from(variable.clone())
            } else {
                let name = TokenStream::from(TokenTree::from(Ident::new(
                    &format!("argument{at}"),
                    Span::mixed_site(),
                )));
                parameters.extend([attributes(&["cfg"]), name.clone(), stream(parameter.typed)]);
                if !bound.is_empty() || !matches!(parameter.pattern, [only] if word(only) == "_") {
                    bound.extend([
                        attributes(&["cfg"]),
                        code("let mut"),
                        name.clone(),
                        code("="),
                        name.clone(),
                        code(";"),
                    ]);
                    bound.extend([
                        attributes(&["cfg", "allow", "expect"]),
                        code("let"),
                        stream(parameter.pattern),
                        code("="),
                        name.clone(),
                        code(";"),
                    ]);
                }
                name
            };
            parameters.push(code(","));
            mentioned.insert(
                0,
                join(&[
                    attributes(&["cfg"]),
                    code(allow),
                    code("let _ = &"),
                    variable,
                    code(";"),
                ]),
            );
        }
        (
            refill(self.function.signature.parameters, join(&parameters)),
            join(&[join(&mentioned), join(&bound)]),
        )
    }

    /// A `return` that never runs. It gives the block its output type before the body is checked,
    /// which `?` and coercions such as `Box<T>` to `Box<dyn Trait>` depend on.
    fn output_hint(&self) -> TokenStream {
        match self.function.signature.returns {
            [first, ..] if !is_punct(first, '!') && word(first) != "impl" => join(&[
                code(
                    "if let ::core::option::Option::Some(__output) = ::core::option::Option::None::<",
                ),
                without_impl(self.function.signature.returns),
                code("> { return __output; }"),
            ]),
            _ => TokenStream::new(),
        }
    }
}

/// A type with `_` for each `impl Trait`, which can't be written in an expression.
fn without_impl(mut tokens: &[TokenTree]) -> TokenStream {
    let mut parts = Vec::new();
    while let [first, rest @ ..] = tokens {
        tokens = rest;
        parts.push(match first {
            TokenTree::Group(group) => refill(group, without_impl(&flatten(group.stream()))),
            _ if word(first) == "impl" => {
                let ends = |at: usize| [',', ';', '>'].iter().any(|it| is_punct(&rest[at], *it));
                tokens = &rest[find_outside_angles(rest, &ends).unwrap_or(rest.len())..];
                code("_")
            }
            _ => first.clone().into(),
        });
    }
    join(&parts)
}
