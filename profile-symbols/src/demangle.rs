//! From the linker's names to the programmer's.

use rustc_demangle::try_demangle;

use crate::Frame;

impl Frame {
    /// From the linker's name, with no file or line.
    pub fn from_symbol(symbol: &str) -> Frame {
        let (name, mangled) = match try_demangle(without_suffix(symbol)) {
            Ok(name) if is_mangled(symbol) => (format!("{name:#}"), symbol),
            _ if symbol.starts_with("_Z") => (symbol.into(), symbol),
            _ => (symbol.into(), ""),
        };
        Frame {
            name,
            mangled: mangled.into(),
            ..Frame::default()
        }
    }
}

pub(crate) fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with("_R")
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
        let cpp = Frame::from_symbol("_ZN2db3getEv");
        assert_eq!(
            (&*cpp.name, &*cpp.mangled),
            ("_ZN2db3getEv", "_ZN2db3getEv")
        );
    }
}
