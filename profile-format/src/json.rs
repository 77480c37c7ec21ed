//! JSON whose fields keep their order, and which is safe to print to a terminal.
//!
//! `serde_json`'s feature `preserve_order` stays off, since it would change the program's own maps.

use std::io::{self, Write};

use profiled_spec::escape::is_unprintable;
use serde_core::ser::{Serialize, SerializeMap, Serializer};
pub use serde_json::Value;
use serde_json::ser::Formatter;

/// The keys and values of an object.
pub struct Object(pub Vec<(&'static str, Value)>);

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// An object that ends in an array of objects.
pub struct Table {
    /// The fields before the array.
    pub heading: Object,
    /// The array's key.
    pub key: &'static str,
    /// Its items.
    pub rows: Vec<Object>,
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        for (key, value) in &self.heading.0 {
            map.serialize_entry(key, value)?;
        }
        map.serialize_entry(self.key, &self.rows)?;
        map.end()
    }
}

impl Table {
    /// The JSON, with a line for each row.
    pub fn lines(&self) -> String {
        write(self, Layout::Lines) + "\n"
    }
}

/// `value` with no white space. Fractions have three decimals.
pub fn compact(value: &impl Serialize) -> String {
    write(value, Layout::Compact)
}

fn write(value: &impl Serialize, layout: Layout) -> String {
    let mut out = serde_json::Serializer::with_formatter(Vec::new(), layout);
    value.serialize(&mut out).expect("every key is a string");
    String::from_utf8(out.into_inner()).expect("JSON is UTF-8")
}

#[derive(Clone, Copy)]
enum Layout {
    Compact,
    Lines,
}

impl Layout {
    fn put(self, out: &mut (impl Write + ?Sized), compact: &str, lines: &str) -> io::Result<()> {
        out.write_all(match self {
            Layout::Compact => compact.as_bytes(),
            Layout::Lines => lines.as_bytes(),
        })
    }
}

impl Formatter for Layout {
    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        let (compact, lines) = if first { ("", "\n  ") } else { (",", ",\n  ") };
        self.put(out, compact, lines)
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.put(out, "]", "\n]")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        if first {
            Ok(())
        } else {
            self.put(out, ",", ", ")
        }
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.put(out, ":", ": ")
    }

    fn write_f64<W: Write + ?Sized>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        write!(out, "{value:.3}")
    }

    /// JSON itself escapes only the controls below a space.
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut start = 0;
        for (at, character) in text.char_indices().filter(|it| is_unprintable(it.1)) {
            write!(out, "{}\\u{:04x}", &text[start..at], u32::from(character))?;
            start = at + character.len_utf8();
        }
        out.write_all(&text.as_bytes()[start..])
    }
}
