//! A misuse of a macro, as a compile error at the tokens at fault.

use proc_macro::{Delimiter, Span, TokenStream};

use crate::tokens::{code, group, respan, string};

pub struct Error {
    span: Span,
    message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(span: Span, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { span, message }
    }

    pub fn into_tokens(self) -> TokenStream {
        let mut call = code("::core::compile_error!");
        call.extend([group(Delimiter::Brace, string(&self.message))]);
        respan(call, self.span)
    }
}
