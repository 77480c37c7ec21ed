//! Function names for reading.

/// A name without its module path and generic arguments.
///
/// ```
/// use profiled_format::names::short;
///
/// assert_eq!(short("alloc::vec::Vec<T,A>::push"), "Vec::push");
/// assert_eq!(short("<app::Row as core::clone::Clone>::clone"), "Row::clone");
/// assert_eq!(short("core::ptr::drop_glue::<app::Row>"), "drop_glue<Row>");
/// assert_eq!(short("app::db::load::{{closure}}"), "db::load::{closure}");
/// ```
pub fn short(name: &str) -> String {
    let Some(segments) = segments(name) else {
        return name.to_owned();
    };
    if segments.len() == 1 && dropped_type(name).is_none() {
        return without_go_path(name).to_owned();
    }
    let mut parts: Vec<String> = Vec::new();
    let mut body = "";
    for (index, segment) in segments.into_iter().enumerate() {
        if segment.starts_with("{impl#") {
            continue;
        }
        if segment.starts_with('{') {
            body = match segment {
                _ if segment.contains("async") => "::{async}",
                _ if segment.contains("closure") => "::{closure}",
                _ => "",
            };
        } else if let Some(owner) = owner(segment, index == 0) {
            parts = vec![owner];
        } else if !segment.starts_with('<') {
            parts.push(without_arguments(segment).to_owned());
            body = "";
        }
    }
    let mut short = parts[parts.len().saturating_sub(2)..].join("::");
    if let Some(dropped) = dropped_type(name) {
        short = format!(
            "{}<{}>",
            parts.last().map_or("", String::as_str),
            type_name(dropped)
        );
    }
    short.push_str(body);
    if short.is_empty() {
        name.to_owned()
    } else {
        short
    }
}

/// `<Vec<u8> as Trait<u8>>::get::<u8>` as `<Vec as Trait>::get`.
pub(crate) fn without_generics(name: &str) -> String {
    let (mut plain, mut depth, mut previous) = (String::new(), 0, ' ');
    for (at, letter) in name.char_indices() {
        let follows_path = previous.is_alphanumeric() || previous == ':';
        match letter {
            '<' if depth > 0 || follows_path && !name[at..].starts_with("<impl ") => {
                plain.truncate(if depth == 0 {
                    plain.trim_end_matches(':').len()
                } else {
                    plain.len()
                });
                depth += 1;
            }
            '>' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth == 0 => plain.push(letter),
            _ => {}
        }
        previous = letter;
    }
    plain
}

/// Splits at each `::` outside brackets. `None` if they don't balance, as in C++'s `operator<`.
pub(crate) fn segments(path: &str) -> Option<Vec<&str>> {
    split_outside_brackets(path, "::")
}

/// The type and the trait of `<Type as Trait>`, or the type of `<Type>`.
pub(crate) fn qualified(segment: &str) -> Option<(&str, Option<&str>)> {
    let inside = segment.strip_prefix('<')?.strip_suffix('>')?;
    let parts = split_outside_brackets(inside, " as ")?;
    Some((parts[0], parts.get(1).copied()))
}

/// A type without the `&mut`, `*const` or `dyn` before it.
pub(crate) fn bare_type(text: &str) -> &str {
    let text = text.trim_start_matches(['&', '*']);
    ["mut ", "const ", "dyn "]
        .iter()
        .find_map(|word| text.strip_prefix(word))
        .unwrap_or(text)
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<Vec<&'a str>> {
    let bytes = text.as_bytes();
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            b'<' | b'(' | b'[' | b'{' => depth += 1,
            b'>' if bytes[..at].ends_with(b"-") => {}
            b'>' | b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            _ if depth != 0 || *byte != separator.as_bytes()[0] => {}
            _ if at >= start && bytes[at..].starts_with(separator.as_bytes()) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    (depth == 0).then_some(parts)
}

/// What to call the `impl` that a segment spells out: its type, or for a blanket one its trait.
fn owner(segment: &str, leads: bool) -> Option<String> {
    let (implementor, interface) = match segment.strip_prefix("<impl ") {
        Some(rest) => match split_outside_brackets(rest.strip_suffix('>')?, " for ")?[..] {
            [interface, implementor] => (implementor, Some(interface)),
            ref parts => (parts[0], None),
        },
        None => qualified(segment).filter(|_| leads)?,
    };
    let name = type_name(implementor);
    let is_parameter = name.len() == 1 || name.starts_with('{');
    Some(
        interface
            .filter(|_| is_parameter)
            .map_or(name, type_name)
            .to_owned(),
    )
}

fn type_name(text: &str) -> &str {
    let text = bare_type(text);
    match text.as_bytes().first() {
        Some(b'[') => "slice",
        Some(b'(') => "tuple",
        _ => {
            let segments = segments(text).unwrap_or_default();
            segments
                .iter()
                .rfind(|part| !part.starts_with('<'))
                .map_or(text, |last| without_arguments(last))
        }
    }
}

fn without_arguments(segment: &str) -> &str {
    segment
        .find(['<', '('])
        .filter(|&at| at > 0)
        .map_or(segment, |at| &segment[..at])
}

/// All drop glue has one name, so only the type tells it apart.
pub(crate) fn dropped_type(name: &str) -> Option<&str> {
    let name = name.strip_prefix("core::ptr::").unwrap_or(name);
    let rest = name
        .strip_prefix("drop_in_place")
        .or(name.strip_prefix("drop_glue"))?;
    rest.trim_start_matches(':')
        .strip_prefix('<')?
        .strip_suffix('>')
}

/// Tells apart Rust functions of which line tables give only the last segment: `next (src/io.rs)`.
pub(crate) fn with_file(name: &str, file: &str) -> Option<String> {
    let is_bare = file.ends_with(".rs") && !name.contains("::") && dropped_type(name).is_none();
    let is_placed = name.ends_with(')');
    let start = file.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
    (is_bare && !is_placed).then(|| format!("{name} ({})", &file[start..]))
}

/// Undoes [`with_file`], for where the place stands beside the name anyway.
pub(crate) fn without_file(name: &str) -> &str {
    let parts = name.split_once(" (").filter(|_| name.ends_with(".rs)"));
    parts.map_or(name, |(name, _)| name)
}

/// `github.com/org/store.(*DB).Get` as `store.(*DB).Get`.
fn without_go_path(name: &str) -> &str {
    let path = name.split(['(', '[']).next().unwrap_or(name);
    match path.rfind('/') {
        Some(at) if !path.contains([' ', '<']) && path[at..].contains('.') => &name[at + 1..],
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_arguments_go_and_qualified_paths_stay() {
        for (name, plain) in [
            (
                "<a::Vec<u8> as b::Get<fn() -> u8>>::get::<c::D<u8>>::{closure#0}",
                "<a::Vec as b::Get>::get::{closure#0}",
            ),
            (
                "a::<impl b::C for d::E<T>>::f",
                "a::<impl b::C for d::E>::f",
            ),
        ] {
            assert_eq!(without_generics(name), plain);
        }
    }

    #[test]
    fn only_a_rust_name_without_a_path_gets_its_file() {
        let placed = with_file("push", "/rustc/0/alloc/src/vec/mod.rs").unwrap();
        assert_eq!(
            (&*placed, without_file(&placed)),
            ("push (vec/mod.rs)", "push")
        );
        assert_eq!(with_file("app::push", "src/main.rs"), None);
        assert_eq!(with_file("inflate", "zlib/inflate.c"), None);
    }
}
