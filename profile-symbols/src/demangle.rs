//! From the linker's names to the programmer's.

use crate::Frame;

/// Drop glue has one name for all types, so its argument is part of the name.
const DROP_GLUE: [&str; 2] = ["drop_in_place", "drop_glue"];
/// What rustc's PDB files spell `closure$0`, and its other names `{closure#0}`.
const NUMBERED_IN_PDB: [&str; 10] = [
    "impl",
    "closure",
    "closure_env",
    "async_fn",
    "async_fn_env",
    "async_block",
    "async_block_env",
    "async_closure",
    "async_closure_env",
    "constant",
];

impl Frame {
    /// From the linker's name, with no file or line.
    pub fn from_symbol(symbol: &str) -> Frame {
        let is_mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
        let name = is_mangled.then(|| rust(symbol).or_else(|| cpp(symbol)));
        match name.flatten() {
            Some(name) => Frame {
                mangled: symbol.into(),
                ..Frame::named(name)
            },
            None => Frame::named(symbol.into()),
        }
    }

    /// From a Mach-O file. Its symbol table puts an underscore before every name; its DWARF doesn't.
    pub fn from_mach_o_symbol(symbol: &str) -> Frame {
        let as_given = Frame::from_symbol(symbol);
        match symbol.strip_prefix('_') {
            Some(shorter) if as_given.mangled.is_empty() => Frame::from_symbol(shorter),
            _ => as_given,
        }
    }

    /// From Windows' `dbghelp`. It gives a public symbol without its first underscore, and other
    /// functions by the names that their PDB file has for debuggers.
    pub fn from_dbghelp_name(name: &str) -> Frame {
        let symbol = format!("_{}", name.strip_prefix('_').unwrap_or(name));
        if rust(&symbol).is_some() && (symbol.starts_with("_ZN") || symbol.starts_with("_R")) {
            return Frame::from_symbol(&symbol);
        }
        let is_boundary = |it: char| !(it.is_alphanumeric() || it == '_' || it == '$');
        let respell = |piece: &str| {
            let word = piece.trim_end_matches(is_boundary);
            match word.split_once('$') {
                Some((kind, number)) if NUMBERED_IN_PDB.contains(&kind) => {
                    format!("{{{kind}#{number}}}{}", &piece[word.len()..])
                }
                _ => piece.into(),
            }
        };
        Frame::named(name.split_inclusive(is_boundary).map(respell).collect())
    }

    /// From a name in DWARF that has no path, such as `push<u8>`. Instances of a generic function
    /// share a name, as they do in the legacy mangling.
    pub(crate) fn from_bare_name(name: &str) -> Frame {
        let generic = name.split_once('<').map(|(function, _)| function);
        let is_whole =
            |it: &&str| it.is_empty() || it.starts_with("operator") || DROP_GLUE.contains(it);
        Frame::named(generic.filter(|it| !is_whole(it)).unwrap_or(name).into())
    }

    pub(crate) fn named(name: String) -> Frame {
        Frame {
            name,
            ..Frame::default()
        }
    }
}

fn rust(symbol: &str) -> Option<String> {
    let name = rustc_demangle::try_demangle(without_suffix(symbol)).ok()?;
    Some(format!("{name:#}"))
}

/// Without parameters, so that overloads share a name, as in other profilers.
fn cpp(symbol: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new()
        .no_params()
        .no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol.split('.').next()?).ok()?;
    parsed.demangle_with_options(&options).ok()
}

/// LLVM tells its copies of a function apart by `.llvm.123`, `.123` or `.cold`.
fn without_suffix(symbol: &str) -> &str {
    let end = if symbol.starts_with("_R") {
        symbol.find('.')
    } else {
        // In the legacy mangling `..` stands for `::`, and the name ends in `E`.
        let mut ends = symbol.rmatch_indices("E.").map(|(at, _)| at + 1);
        ends.find(|&end| !symbol[end..].starts_with(".."))
    };
    &symbol[..end.unwrap_or(symbol.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_names_lose_hashes_and_suffixes() {
        for (symbol, name) in [
            ("_ZN3app5parse17h0123456789abcdefE", "app::parse"),
            ("_ZN3app5parse17h0123456789abcdefE.llvm.99", "app::parse"),
            ("_ZN3app5parse17h0123456789abcdefE.412", "app::parse"),
            (
                "_ZN26_$LT$E..A$u20$as$u20$B$GT$1f17h0123456789abcdefE",
                "<E::A as B>::f",
            ),
            ("_RNvCs1234_3app5parse", "app::parse"),
            ("_RNvCs1234_3app5parse.cold.1", "app::parse"),
        ] {
            let frame = Frame::from_symbol(symbol);
            assert_eq!((&*frame.name, &*frame.mangled), (name, symbol));
        }
    }

    #[test]
    fn other_names_stay_as_they_are() {
        for symbol in ["malloc", "inflate.part.0", "ZN1aE", "_Read"] {
            let frame = Frame::from_symbol(symbol);
            assert_eq!((&*frame.name, &*frame.mangled), (symbol, ""));
        }
    }

    #[test]
    fn cpp_names_lose_their_parameters() {
        for (symbol, name) in [
            ("_ZN2db3getEv", "db::get"),
            ("_ZN2db3getEv.cold", "db::get"),
            ("_ZN2db5TableIiE4findEPKc", "db::Table<int>::find"),
        ] {
            let frame = Frame::from_symbol(symbol);
            assert_eq!((&*frame.name, &*frame.mangled), (name, symbol));
        }
    }

    #[test]
    fn mach_o_names_may_have_one_underscore_more() {
        for symbol in [
            "__RNvCs1234_3app5parse",
            "_RNvCs1234_3app5parse",
            "__ZN3app5parseEv",
        ] {
            assert_eq!(Frame::from_mach_o_symbol(symbol).name, "app::parse");
        }
        assert_eq!(Frame::from_mach_o_symbol("_malloc").name, "malloc");
    }

    #[test]
    fn dbghelp_names_read_as_on_other_systems() {
        for (given, name) in [
            ("ZN3app5parse17h0123456789abcdefE", "app::parse"),
            ("_ZN3app5parse17h0123456789abcdefE", "app::parse"),
            ("RNvCs1234_3app5parse", "app::parse"),
            (
                "app::impl$3::run::closure$0",
                "app::{impl#3}::run::{closure#0}",
            ),
            (
                "call<app::closure_env$1,tuple$<> >",
                "call<app::{closure_env#1},tuple$<> >",
            ),
            ("RtlUserThreadStart", "RtlUserThreadStart"),
        ] {
            assert_eq!(Frame::from_dbghelp_name(given).name, name);
        }
    }
}
