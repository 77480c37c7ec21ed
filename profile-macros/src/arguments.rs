//! Parses what is between the attribute's parentheses.

use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use profiled_spec::Kind;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, LitStr, Path, Result, Token};

use crate::tokens::{is_punct, is_word, stream, with_tokens};

/// The words of the attribute itself. Any other belongs to the spec.
const OWN: &[&str] = &[
    "skip",
    "env",
    "name",
    "crate",
    "allocator",
    "max_allocs",
    "max_bytes",
];

/// The options whose value is free text, where a bare word would look like a constant.
const TEXT_OPTIONS: &[&str] = &["dir", "prefix", "service", "tag", "tenant", "auth_file"];

/// An argument's value, and where its name is.
pub type Given<T> = Option<(T, Span)>;

#[derive(Default)]
pub struct Arguments {
    pub skip: Given<()>,
    pub env: Given<()>,
    pub name: Given<String>,
    pub krate: Given<TokenStream>,
    /// The path of the allocator to wrap, or `None` for `false`.
    pub allocator: Given<Option<TokenStream>>,
    pub max_allocs: Given<u64>,
    pub max_bytes: Given<u64>,
    pub spec: Spec,
}

/// The kinds and options as the text of a spec.
#[derive(Default)]
pub struct Spec {
    pub text: String,
    /// Where in `text` each argument starts, and where in the source.
    starts: Vec<(usize, Span)>,
}

impl Spec {
    /// The argument that the text at `offset` came from; `None` if there is no argument.
    pub fn span_at(&self, offset: usize) -> Option<Span> {
        let start = self.starts.iter().rfind(|(start, _)| *start <= offset);
        start.map(|(_, span)| *span)
    }

    fn push(&mut self, text: &str, span: Span) {
        if !self.starts.is_empty() {
            self.text.push(',');
        }
        self.starts.push((self.text.len(), span));
        self.text.push_str(text);
    }
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut arguments = Self::default();
        while !input.is_empty() {
            if input.parse::<Option<Token![,]>>()?.is_some() {
                continue;
            }
            if let Some(literal) = input.parse::<Option<Literal>>()? {
                expect_end(input)?;
                let span = literal.span();
                arguments.spec.push(&spec_literal(&literal.into())?, span);
            } else {
                arguments.add(&input.parse()?)?;
            }
        }
        Ok(arguments)
    }
}

impl Arguments {
    fn add(&mut self, pair: &Pair) -> Result<()> {
        match pair.name.to_ascii_lowercase().as_str() {
            "skip" => pair.store(&mut self.skip, pair.flag()?),
            "env" => pair.store(&mut self.env, pair.flag()?),
            "name" => pair.store(&mut self.name, pair.mark_name()?),
            "crate" => pair.store(
                &mut self.krate,
                pair.path("the path of the `profiled` crate, as in `crate = ::my_name`")?,
            ),
            "allocator" => pair.store(&mut self.allocator, pair.allocator()?),
            "max_allocs" => pair.store(&mut self.max_allocs, pair.count()?),
            "max_bytes" => pair.store(&mut self.max_bytes, pair.size()?),
            name => {
                self.spec.push(&pair.spec_item(name)?, pair.span);
                Ok(())
            }
        }
    }
}

pub fn spec_literal(token: &TokenTree) -> Result<String> {
    as_string(token).ok_or_else(|| {
        Error::new(
            token.span(),
            "expected a spec in a string, such as \"cpu,mem\"",
        )
    })
}

/// The value of a string literal, raw or not.
fn as_string(token: &TokenTree) -> Option<String> {
    let literal: LitStr = syn::parse2(token.clone().into()).ok()?;
    literal.suffix().is_empty().then(|| literal.value())
}

fn is_at_end(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}

fn expect_end(input: ParseStream) -> Result<()> {
    let message = "expected `name`, `name = value` or a spec in a string, with commas between them";
    is_at_end(input)
        .then_some(())
        .ok_or_else(|| input.error(message))
}

/// `name` or `name = value`.
struct Pair {
    name: String,
    span: Span,
    value: Option<Vec<TokenTree>>,
}

impl Parse for Pair {
    fn parse(input: ParseStream) -> Result<Self> {
        let (mut name, span, mut value) = (String::new(), input.span(), None);
        while input.peek(Ident::peek_any) {
            name += &Ident::parse_any(input)?.unraw().to_string();
            if input.parse::<Option<Token![.]>>()?.is_none() {
                break;
            }
            name.push('.');
        }
        if !name.is_empty() && (input.peek(Token![=]) || input.peek(Token![:])) {
            input.parse::<TokenTree>()?;
            let tokens = value.insert(Vec::new());
            // A path may have commas between its generic arguments.
            if input.fork().parse::<Path>().is_ok() {
                tokens.extend(with_tokens(input, Path::parse)?.1);
            }
            while !is_at_end(input) {
                tokens.push(input.parse()?);
            }
        }
        expect_end(input)?;
        Ok(Self { name, span, value })
    }
}

impl Pair {
    fn store<T>(&self, slot: &mut Given<T>, value: T) -> Result<()> {
        match slot.replace((value, self.span)) {
            Some(_) => Err(Error::new(
                self.span,
                format!("`{}` is given twice; keep one", self.name),
            )),
            None => Ok(()),
        }
    }

    fn value_span(&self) -> Span {
        self.value
            .as_deref()
            .and_then(<[_]>::first)
            .map_or(self.span, TokenTree::span)
    }

    fn takes(&self, what: &str) -> Error {
        Error::new(self.value_span(), format!("`{}` takes {what}", self.name))
    }

    fn flag(&self) -> Result<()> {
        self.value
            .as_ref()
            .map_or(Ok(()), |_| Err(self.takes("no value")))
    }

    fn string(&self) -> Option<String> {
        match self.value.as_deref()? {
            [token] => as_string(token),
            _ => None,
        }
    }

    /// A string's value, or the text of one number or word: `"10ms"`, `10ms`, `80%`, `thread`.
    fn text(&self) -> Option<String> {
        self.string().or_else(|| match self.value.as_deref()? {
            [token @ (TokenTree::Literal(_) | TokenTree::Ident(_))] => Some(token.to_string()),
            [number, percent] if is_punct(percent, '%') => Some(format!("{number}%")),
            _ => None,
        })
    }

    fn mark_name(&self) -> Result<String> {
        let name = self.string().filter(|name| !name.trim().is_empty());
        name.ok_or_else(|| self.takes("a string that is not empty, as in `name = \"parse\"`"))
    }

    fn path(&self, what: &str) -> Result<TokenStream> {
        let tokens = stream(self.value.as_deref().unwrap_or_default());
        syn::parse2::<Path>(tokens.clone()).map_err(|_| self.takes(what))?;
        Ok(tokens)
    }

    fn allocator(&self) -> Result<Option<TokenStream>> {
        if matches!(self.value.as_deref(), Some([token]) if is_word(token, "false")) {
            return Ok(None);
        }
        let what = "the path of a unit struct, such as `mimalloc::MiMalloc`, or `false`; \
                    wrap any other allocator in `profiled::Alloc` yourself, and write `allocator = false`";
        self.path(what).map(Some)
    }

    fn count(&self) -> Result<u64> {
        let count = self
            .text()
            .and_then(|text| text.replace('_', "").parse().ok());
        count.ok_or_else(|| self.takes("a whole number, as in `max_allocs = 0`"))
    }

    fn size(&self) -> Result<u64> {
        let size = self.text().as_deref().and_then(profiled_spec::parse_size);
        size.ok_or_else(|| self.takes("a size, as in `max_bytes = 4096` or `max_bytes = \"1MiB\"`"))
    }

    /// The pair as an item of a spec. `name` is in lower case.
    fn spec_item(&self, name: &str) -> Result<String> {
        let word = name.split('.').next().unwrap_or(name);
        let mut names = profiled_spec::names();
        if !names.contains(&word) {
            names.extend(OWN);
            if let Some(own) = profiled_spec::nearest(word, &names).filter(|it| OWN.contains(it)) {
                return Err(Error::new(
                    self.span,
                    format!("unknown argument `{}`; did you mean `{own}`?", self.name),
                ));
            }
            return Ok(self.name.clone());
        }
        if self.value.is_none() {
            return Ok(self.name.clone());
        }
        let is_port =
            |text: &String| Kind::from_name(word) == Some(Kind::Web) && text.parse::<u32>().is_ok();
        let value =
            if Kind::from_name(word).is_some() || word == "all" || TEXT_OPTIONS.contains(&word) {
                self.string().or_else(|| self.text().filter(is_port)).ok_or_else(|| {
                self.takes("a string literal; for a value known at run time, use `profiled::start`")
            })?
            } else {
                self.text()
                    .ok_or_else(|| self.takes("one literal or word"))?
            };
        Ok(format!("{}={}", self.name, profiled_spec::quote(&value)))
    }
}
