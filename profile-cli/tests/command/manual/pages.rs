//! Reads the manual's Markdown.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

#[derive(Default)]
pub struct Page {
    /// From the root of the repository.
    pub path: String,
    /// The language and the text of each code block.
    pub blocks: Vec<(String, String)>,
    /// What is between backticks.
    pub spans: Vec<String>,
    pub links: Vec<String>,
    /// What a link may have after its `#`.
    pub anchors: Vec<String>,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).expect(path)
}

/// The paths of the files in `folder` that end in `ending`.
pub fn files(folder: &str, ending: &str) -> Vec<String> {
    let entries = fs::read_dir(root().join(folder)).unwrap();
    let paths = entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
    paths.filter(|path| path.ends_with(ending)).collect()
}

pub fn all() -> Vec<Page> {
    let mut paths = files("docs", ".md");
    paths.extend(["README.md", "ARCHITECTURE.md"].map(String::from));
    paths.iter().map(|path| Page::parse(path)).collect()
}

impl Page {
    pub fn parse(path: &str) -> Self {
        let mut page = Page {
            path: path.into(),
            ..Page::default()
        };
        let markdown = read(path);
        let mut events = TextMergeStream::new(Parser::new_ext(&markdown, Options::ENABLE_TABLES));
        while let Some(event) = events.next() {
            match event {
                Event::Start(Tag::CodeBlock(kind)) => {
                    let language = match kind {
                        CodeBlockKind::Fenced(language) => language.to_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                    page.blocks.push((language, text(&mut events)));
                }
                Event::Start(Tag::Heading { .. }) => {
                    let mut anchor = text(&mut events).to_lowercase().replace(' ', "-");
                    anchor.retain(|it| it.is_alphanumeric() || "-_".contains(it));
                    page.anchors.push(anchor);
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Code(span) => page.spans.push(span.to_string()),
                _ => {}
            }
        }
        page
    }

    /// The lines of the blocks in this language.
    pub fn lines(&self, language: &str) -> impl Iterator<Item = &str> {
        let blocks = self.blocks.iter().filter(move |block| block.0 == language);
        blocks.flat_map(|(_, text)| text.lines())
    }

    /// The words of each command in a line of shell, or in a span, which may be such a line.
    pub fn command_lines(&self) -> Vec<Vec<String>> {
        let blocks = self.lines("sh").map(|line| shlex::split(line).expect(line));
        let spans = self.spans.iter().filter_map(|span| shlex::split(span));
        let lines: Vec<_> = blocks.chain(spans).collect();
        let is_joint = |word: &String| word == "|" || word == "&&";
        let commands = lines.iter().flat_map(|words| words.split(is_joint));
        commands.map(<[String]>::to_vec).collect()
    }
}

/// The text up to the end of the current element.
fn text<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let pieces = events.map_while(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.to_string()),
        _ => None,
    });
    pieces.collect()
}
