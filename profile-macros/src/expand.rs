//! Expands the attribute on a function, or on each function of a container.

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

use crate::arguments::Arguments;
use crate::error::{Error, Result};
use crate::future;
use crate::item::{Attribute, Item, Shape, inner_attributes};
use crate::signature::Signature;
use crate::tokens::{as_group, code, flatten, group, join, parens, refill, stream, string, word};
use crate::validate::{self, Additions, Allocator};

/// Without `record` the arguments are still checked, and the code is left as it was.
const RECORD: bool = cfg!(feature = "record");

pub fn attribute(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let tokens = flatten(item.clone());
    let expander = Expander {
        krate: code("::profiled"),
        nested: false,
    };
    Ok(expander
        .item(arguments, &Item::parse(&tokens))?
        .unwrap_or(item))
}

struct Expander {
    /// The path of the facade.
    krate: TokenStream,
    /// Whether the item is inside a marked container, where no function is the program's `main`.
    nested: bool,
}

impl Expander {
    /// The item with its additions; `None` if it stays as it is.
    fn item(&self, written: TokenStream, item: &Item) -> Result<Option<TokenStream>> {
        let arguments = Arguments::parse(written.clone())?;
        let this = Self {
            krate: arguments
                .krate
                .as_ref()
                .map_or(&self.krate, |(path, _)| path)
                .clone(),
            nested: self.nested,
        };
        match (item.shape, item.body) {
            _ if arguments.skip.is_some() => validate::skipped(&arguments).map(|()| None),
            (Shape::Function, _) => this.function(arguments, written, item),
            (Shape::Module | Shape::Methods, Some(body)) => {
                validate::container(&arguments)?;
                Ok(Some(
                    Self {
                        nested: true,
                        ..this
                    }
                    .container(item, body),
                ))
            }
            _ => {
                let message = "`#[profiled]` goes on a function, an `impl` block, a trait or an inline module";
                Err(Error::new(Span::call_site(), message))
            }
        }
    }

    fn container(&self, container: &Item, body: &Group) -> TokenStream {
        let tokens = flatten(body.stream());
        let (attributes, mut rest) = inner_attributes(&tokens);
        let mut parts = vec![stream(attributes)];
        while !rest.is_empty() {
            let item = Item::parse(rest);
            rest = &rest[item.tokens.len()..];
            parts.push(self.member(&item));
        }
        if container.shape == Shape::Module {
            // `#[profiled(skip)]` then needs no import. A glob yields to the module's own names.
            parts.extend([code("use"), self.private("attribute::*;")]);
        }
        join(&[stream(container.before_body()), refill(body, join(&parts))])
    }

    /// One item of a container. Its own attribute is applied here, where `crate` is known, and
    /// stays behind as `skip`, so that an import of the attribute is still used.
    fn member(&self, item: &Item) -> TokenStream {
        let Some(own) = item
            .attributes
            .iter()
            .position(|it| it.name() == "profiled")
        else {
            let markable = item.shape != Shape::Function || item.obstacle().is_none();
            let marked = markable.then(|| self.item(TokenStream::new(), item).ok()?);
            return marked.flatten().unwrap_or_else(|| stream(item.tokens));
        };
        let (path, arguments) = item.attributes[own].path_and_arguments();
        let mut tokens = item.tokens.to_vec();
        tokens.drain(2 * own..2 * own + 2);
        let (error, expanded) = match self.item(arguments, &Item::parse(&tokens)) {
            Ok(expanded) => (TokenStream::new(), expanded),
            Err(error) => (error.into_tokens(), None),
        };
        let skip = outer_attribute(stream(path), code("skip"));
        join(&[error, skip, expanded.unwrap_or_else(|| stream(&tokens))])
    }

    fn function(
        &self,
        arguments: Arguments,
        written: TokenStream,
        item: &Item,
    ) -> Result<Option<TokenStream>> {
        if let Some((span, cause)) = item.obstacle() {
            return Err(Error::new(span, cause));
        }
        let (Some(signature), Some(body)) = (Signature::parse(item), item.body) else {
            return Ok(None);
        };
        let is_async = item.qualifier("async").is_some();
        let additions = if self.nested || !signature.is_main() {
            validate::function(arguments)?
        } else {
            let additions = validate::main(arguments)?;
            if is_async && item.attributes.iter().any(starts_a_runtime) {
                return Ok(Some(self.after_the_other_attributes(written, item)));
            }
            additions
        };

        let mut setup = self.setup(&additions);
        let guards = self.guards(&additions);
        if setup.is_empty() && guards.is_empty() {
            return Ok(None);
        }
        let tokens: Vec<_> = body.stream().into_iter().collect();
        let (attributes, statements) = inner_attributes(&tokens);
        let function = future::Function {
            signature: &signature,
            body,
            statements,
            wrap: &|future| {
                guards.iter().rfold(future, |inner, (guard, _)| {
                    join(&[guard.clone(), code(".future"), parens(inner)])
                })
            },
            private: self.private(""),
        };
        let mut parameters = TokenTree::from(signature.parameters.clone()).into();
        let statements = if guards.is_empty() {
            after_a_statement(statements, body)
        } else if is_async {
            let awaited;
            (parameters, awaited) = function.async_fn();
            awaited
        } else if let Some(wrapped) = function.returned_future() {
            wrapped
        } else {
            for (guard, enter) in &guards {
                setup.extend([code("let __profiled ="), guard.clone(), code(enter)]);
            }
            after_a_statement(statements, body)
        };
        let body = refill(body, join(&[stream(attributes), join(&setup), statements]));
        Ok(Some(join(&[
            stream(signature.before),
            parameters,
            stream(signature.after),
            body,
        ])))
    }

    /// Lets `#[tokio::main]` expand first, so that the recording covers the runtime's whole life
    /// whichever attribute is written first.
    fn after_the_other_attributes(&self, arguments: TokenStream, item: &Item) -> TokenStream {
        let (attributes, rest) = item.tokens.split_at(2 * item.attributes.len());
        let own = outer_attribute(join(&[self.krate.clone(), code("::profiled")]), arguments);
        join(&[stream(attributes), own, stream(rest)])
    }

    /// What `main` does before anything else.
    fn setup(&self, additions: &Additions) -> Vec<TokenStream> {
        let mut setup = Vec::new();
        let allocator = match &additions.allocator {
            Some(Allocator::Named(path)) => Some(path.clone()),
            Some(Allocator::System) if RECORD => Some(self.private("System")),
            _ => None,
        };
        if let Some(path) = allocator {
            setup.extend([self.private("allocator!"), group(Delimiter::Brace, path)]);
        }
        if let (Some(run), true) = (&additions.run, RECORD) {
            let arguments = join(&[string(&run.spec), code(&format!(", {}", run.env_only))]);
            setup.extend([
                code("let __profiled ="),
                self.private("main_guard"),
                parens(arguments),
                code(";"),
            ]);
        }
        setup
    }

    /// What surrounds each call, outermost first, with the method that enters it.
    fn guards(&self, additions: &Additions) -> Vec<(TokenStream, &'static str)> {
        let mut guards = Vec::new();
        if !RECORD {
            return guards;
        }
        if let Some(limits) = additions.budget {
            let option = |limit| format!("::core::option::Option::{limit:?}");
            let [allocs, bytes] = limits.map(option);
            guards.push((
                self.private(&format!("Budget::new({allocs}, {bytes})")),
                ".call();",
            ));
        }
        if let Some(spec) = &additions.site {
            guards.push((
                join(&[self.private("site!"), parens(string(spec))]),
                ".enter();",
            ));
        }
        if let Some(mark) = &additions.mark {
            let name = mark.name.as_deref().map(string).unwrap_or_default();
            guards.push((join(&[self.private("mark!"), parens(name)]), ".call();"));
        }
        guards
    }

    fn private(&self, rest: &str) -> TokenStream {
        join(&[self.krate.clone(), code(&format!("::__private::{rest}"))])
    }
}

fn starts_a_runtime(attribute: &Attribute) -> bool {
    attribute.name() == "main"
}

fn outer_attribute(path: TokenStream, arguments: TokenStream) -> TokenStream {
    join(&[
        code("#"),
        group(Delimiter::Bracket, join(&[path, parens(arguments)])),
    ])
}

/// The user's statements, ready to follow one of ours.
///
/// They go in as they are, which keeps rustc's messages the same. Only those that may open with an
/// item get a block of their own, or `clippy::items_after_statements` would blame the user.
pub fn after_a_statement(statements: &[TokenTree], body: &Group) -> TokenStream {
    let opens_with_item = match statements {
        [_, second, ..] if as_group(second, Delimiter::Brace).is_some() => false,
        [TokenTree::Punct(first), ..] => first.as_char() == '#',
        [first, ..] => matches!(
            &*word(first),
            "async"
                | "const"
                | "enum"
                | "extern"
                | "fn"
                | "impl"
                | "mod"
                | "pub"
                | "static"
                | "struct"
                | "trait"
                | "type"
                | "union"
                | "unsafe"
                | "use"
                | "macro_rules"
                | "thread_local"
        ),
        [] => false,
    };
    if opens_with_item {
        refill(body, stream(statements))
    } else {
        stream(statements)
    }
}
