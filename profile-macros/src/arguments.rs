//! Parses what is between the attribute's parentheses.

use proc_macro::{Span, TokenStream, TokenTree};
use profiled_spec::Kind;

use crate::error::{Error, Result};
use crate::tokens::{as_string, flatten, is_punct, path_end, split, stream, word};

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

impl Arguments {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut arguments = Self::default();
        for argument in split(&flatten(tokens), ',') {
            match argument {
                [literal @ TokenTree::Literal(_)] => {
                    arguments.spec.push(&spec_literal(literal)?, literal.span())
                }
                _ => arguments.add(&Pair::parse(argument)?)?,
            }
        }
        Ok(arguments)
    }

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

/// `name` or `name = value`.
struct Pair<'a> {
    name: String,
    span: Span,
    value: Option<&'a [TokenTree]>,
}

impl<'a> Pair<'a> {
    fn parse(tokens: &'a [TokenTree]) -> Result<Self> {
        let mut name = String::new();
        let mut rest = tokens;
        while let [part @ TokenTree::Ident(_), after @ ..] = rest {
            name += word(part).trim_start_matches("r#");
            rest = after;
            match rest {
                [dot, after @ ..] if is_punct(dot, '.') => rest = after,
                _ => break,
            }
            name.push('.');
        }
        let value = match rest {
            [] => None,
            [sign, value @ ..]
                if !name.is_empty() && (is_punct(sign, '=') || is_punct(sign, ':')) =>
            {
                Some(value)
            }
            [stray, ..] => {
                let message = "expected `name`, `name = value` or a spec in a string, with commas between them";
                return Err(Error::new(stray.span(), message));
            }
        };
        let span = tokens[0].span();
        Ok(Self { name, span, value })
    }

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
            .and_then(<[_]>::first)
            .map_or(self.span, TokenTree::span)
    }

    fn takes(&self, what: &str) -> Error {
        Error::new(self.value_span(), format!("`{}` takes {what}", self.name))
    }

    fn flag(&self) -> Result<()> {
        self.value.map_or(Ok(()), |_| Err(self.takes("no value")))
    }

    fn string(&self) -> Option<String> {
        match self.value? {
            [token] => as_string(token),
            _ => None,
        }
    }

    /// A string's value, or the text of one number or word: `"10ms"`, `10ms`, `80%`, `thread`.
    fn text(&self) -> Option<String> {
        self.string().or_else(|| match self.value? {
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
        let tokens = self.value.unwrap_or_default();
        match path_end(tokens) {
            (name, []) if !name.is_empty() && name != "true" => Ok(stream(tokens)),
            _ => Err(self.takes(what)),
        }
    }

    fn allocator(&self) -> Result<Option<TokenStream>> {
        if matches!(self.value, Some([token]) if word(token) == "false") {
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
