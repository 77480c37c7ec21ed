//! The calls into `profiled::__private` that a function's additions become.
//!
//! A macro doesn't know the target, so each call comes with what stands in for it on a target that
//! can't record, and the runtime's `recorded!` picks one.

use proc_macro2::TokenStream;
use quote::quote;

use crate::validate::{Additions, Allocator, Budget, Run};

/// Without `record` the arguments are still checked, and the code is left as it was.
const RECORD: bool = cfg!(feature = "record");

/// The path of the `profiled` crate.
#[derive(Clone)]
pub struct Facade(pub TokenStream);

/// Something that surrounds each call.
pub struct Guard {
    /// An expression that has the methods `future` and `enter`.
    expression: TokenStream,
    enter: TokenStream,
    /// What is done instead on a target that can't record.
    otherwise: TokenStream,
}

impl Facade {
    pub fn private(&self) -> TokenStream {
        let path = &self.0;
        quote!(#path::__private)
    }

    /// What `main` does before anything else.
    pub fn setup(&self, additions: &Additions) -> TokenStream {
        let private = self.private();
        let mut setup = match &additions.allocator {
            Some(Allocator::Named(path)) => quote!(#private::allocator! { #path }),
            Some(Allocator::System) if RECORD => quote!(#private::allocator! { #private::System }),
            Some(Allocator::SystemIfUnhooked) if RECORD => quote! {
                #private::without_malloc_hooks! { #private::allocator! { #private::System } }
            },
            _ => TokenStream::new(),
        };
        if let (Some(Run { spec, env_only }), true) = (&additions.run, RECORD) {
            setup.extend(quote!(let __profiled = #private::main_guard(#spec, #env_only);));
        }
        setup
    }

    /// The guards of each call, outermost first.
    pub fn guards(&self, additions: &Additions) -> Vec<Guard> {
        if !RECORD {
            return Vec::new();
        }
        let private = self.private();
        let limit = |limit: Option<u64>| match limit {
            Some(limit) => quote!(::core::option::Option::Some(#limit)),
            None => quote!(::core::option::Option::None),
        };
        let budget = additions.budget.map(|Budget { allocs, bytes }| {
            let (allocs, bytes) = (limit(allocs), limit(bytes));
            Guard {
                expression: quote!(#private::Budget::new(#allocs, #bytes)),
                enter: quote!(call),
                otherwise: quote!(#private::refuse_budget()),
            }
        });
        let site = additions.site.as_ref().map(|spec| Guard {
            expression: quote!(#private::site!(#spec)),
            enter: quote!(enter),
            otherwise: quote!(#private::skip_recording(#spec)),
        });
        let mark = additions.mark.as_ref().map(|mark| {
            let name = &mark.name;
            Guard {
                expression: quote!(#private::mark!(#name)),
                enter: quote!(call),
                otherwise: quote!(()),
            }
        });
        [budget, site, mark].into_iter().flatten().collect()
    }

    /// A statement that holds a guard to the end of the block.
    pub fn hold(&self, guard: &Guard) -> TokenStream {
        let private = self.private();
        let Guard {
            expression,
            enter,
            otherwise,
        } = guard;
        quote!(let __profiled = #private::recorded!({ #expression.#enter() } else { #otherwise });)
    }

    /// Puts a guard around a future.
    pub fn around(&self, guard: &Guard, future: TokenStream) -> TokenStream {
        let (private, expression, otherwise) =
            (self.private(), &guard.expression, &guard.otherwise);
        quote!(#private::wrapped!({ #expression.future } else { #otherwise } #future))
    }

    /// Wraps the future of an async `main`, which has no mark, so that `mark!` and `label!` may be
    /// held across its awaits.
    pub fn carried(&self, future: TokenStream) -> TokenStream {
        let private = self.private();
        quote!(#private::wrapped!({ #private::carried } else { () } #future))
    }

    /// Whether the function's future is to be [carried](Self::carried).
    pub fn carries(additions: &Additions) -> bool {
        RECORD && additions.run.is_some()
    }
}
