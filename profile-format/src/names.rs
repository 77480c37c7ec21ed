//! Function names for reading.

/// A name without its module path and generic arguments.
///
/// ```
/// use profiled_format::names::short;
///
/// assert_eq!(short("alloc::vec::Vec<T,A>::push"), "Vec::push");
/// assert_eq!(short("<app::Row as core::clone::Clone>::clone"), "Row::clone");
/// assert_eq!(short("app::db::load::{{closure}}"), "db::load::{closure}");
/// ```
pub fn short(name: &str) -> String {
    let Some(segments) = segments(name) else {
        return name.to_owned();
    };
    if segments.len() == 1 {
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
        short = format!("drop_in_place<{}>", type_name(dropped));
    }
    short.push_str(body);
    if short.is_empty() {
        name.to_owned()
    } else {
        short
    }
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
            _ if depth == 0 && at >= start && bytes[at..].starts_with(separator.as_bytes()) => {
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
fn dropped_type(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("core::ptr::drop_in_place")?;
    rest.trim_start_matches(':')
        .strip_prefix('<')?
        .strip_suffix('>')
}

/// `github.com/org/store.(*DB).Get` as `store.(*DB).Get`.
fn without_go_path(name: &str) -> &str {
    let path = name.split(['(', '[']).next().unwrap_or(name);
    match path.rfind('/') {
        Some(at) if !path.contains([' ', '<']) && path[at..].contains('.') => &name[at + 1..],
        _ => name,
    }
}
