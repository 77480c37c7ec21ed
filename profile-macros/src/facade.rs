//! The calls into `profiled::__private` that a function's additions become.

use proc_macro::{Delimiter, TokenStream};

use crate::tokens::{code, group, join, parens, string};
use crate::validate::{Additions, Allocator};

/// Without `record` the arguments are still checked, and the code is left as it was.
pub const RECORD: bool = cfg!(feature = "record");

/// The path of the `profiled` crate.
#[derive(Clone)]
pub struct Facade(pub TokenStream);

/// Something that surrounds each call: an expression that has the method `future`, and `enter`.
pub struct Guard {
    expression: TokenStream,
    enter: &'static str,
}

impl Guard {
    /// A statement that holds it to the end of the block.
    pub fn hold(&self) -> TokenStream {
        join(&[
            code("let __profiled ="),
            self.expression.clone(),
            code(self.enter),
        ])
    }

    pub fn around(&self, future: TokenStream) -> TokenStream {
        join(&[self.expression.clone(), code(".future"), parens(future)])
    }
}

impl Facade {
    pub fn private(&self, rest: &str) -> TokenStream {
        join(&[self.0.clone(), code(&format!("::__private::{rest}"))])
    }

    /// What `main` does before anything else.
    pub fn setup(&self, additions: &Additions) -> Vec<TokenStream> {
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
            let guard = join(&[self.private("main_guard"), parens(arguments)]);
            setup.extend([code("let __profiled ="), guard, code(";")]);
        }
        setup
    }

    /// The guards of each call, outermost first.
    pub fn guards(&self, additions: &Additions) -> Vec<Guard> {
        let mut guards = Vec::new();
        if !RECORD {
            return guards;
        }
        let mut add = |name: &str, arguments, enter| {
            let expression = join(&[self.private(name), parens(arguments)]);
            guards.push(Guard { expression, enter });
        };
        if let Some(limits) = additions.budget {
            let limits = limits.map(|limit| format!("::core::option::Option::{limit:?}"));
            add("Budget::new", code(&limits.join(",")), ".call();");
        }
        if let Some(spec) = &additions.site {
            add("site!", string(spec), ".enter();");
        }
        if let Some(mark) = &additions.mark {
            add(
                "mark!",
                mark.name.as_deref().map(string).unwrap_or_default(),
                ".call();",
            );
        }
        guards
    }

    /// Wraps the future of an async `main`, which has no mark, so that `mark!` and `label!` may be
    /// held across its awaits.
    pub fn carried(&self, future: TokenStream) -> TokenStream {
        join(&[self.private("carried"), parens(future)])
    }
}
