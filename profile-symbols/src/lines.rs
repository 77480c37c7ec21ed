//! Files, lines and inlined calls, from DWARF. A unit is parsed when an address first falls in it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use addr2line::Context;
use addr2line::gimli::{self, Dwarf, DwarfSections, EndianSlice, LittleEndian, SectionId};

use crate::crates::Crates;
use crate::demangle::is_mangled;
use crate::module::Module;
use crate::{Frame, closures};

pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;

pub(crate) struct Sections<'a>(DwarfSections<Cow<'a, [u8]>>);

impl<'a> Sections<'a> {
    pub(crate) fn of(module: &Module<'a>) -> Option<Self> {
        let mut line_tables = Some(module.contents(".debug_line").filter(|it| !it.is_empty())?);
        let load = |id| {
            use SectionId::*;
            let contents = match id {
                DebugLine => line_tables.take(),
                DebugAbbrev | DebugAddr | DebugAranges | DebugInfo | DebugLineStr | DebugRanges
                | DebugRngLists | DebugStr | DebugStrOffsets => module.contents(id.name()),
                _ => None,
            };
            Ok::<_, ()>(contents.unwrap_or_default())
        };
        DwarfSections::load(load).ok().map(Sections)
    }
}

pub(crate) struct Lines<'a> {
    dwarf: Arc<Dwarf<Reader<'a>>>,
    context: Context<Reader<'a>>,
    crates: OnceCell<Crates>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(sections: &'a Sections<'_>) -> Option<Self> {
        let mut dwarf = sections.0.borrow(|bytes| Reader::new(bytes, LittleEndian));
        // After LTO, hundreds of units share one large table of abbreviations.
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let dwarf = Arc::new(dwarf);
        Some(Lines {
            context: Context::from_arc_dwarf(dwarf.clone()).ok()?,
            dwarf,
            crates: OnceCell::new(),
        })
    }

    /// The frames at an address, innermost first. `symbol` is the symbol table's view of the
    /// outermost: line tables alone don't hold full names.
    pub(crate) fn frames(&self, address: u64, symbol: Option<Frame>) -> Vec<Frame> {
        let mut frames = Vec::new();
        if let Ok(mut found) = self.context.find_frames(address).skip_all_loads() {
            while let Ok(Some(frame)) = found.next() {
                frames.push(self.frame(frame));
            }
        }
        if let Some(symbol) = symbol {
            let Frame { file, line, .. } = frames.pop().unwrap_or_default();
            frames.push(Frame {
                file,
                line,
                ..symbol
            });
        }
        frames.retain(|frame| !frame.name.is_empty());
        closures::tell_apart(&mut frames);
        frames
    }

    fn frame(&self, found: addr2line::Frame<'_, Reader<'a>>) -> Frame {
        let location = found.location.as_ref();
        let file = location.and_then(|it| it.file).unwrap_or("");
        let line = location.and_then(|it| it.line).unwrap_or(0);
        let mut frame = Frame::default();
        if let Some(function) = found.function {
            let name = function.name.to_string_lossy();
            if function.language == Some(gimli::DW_LANG_Rust) && !is_mangled(&name) {
                let crates = self.crates.get_or_init(|| Crates::of(&self.dwarf));
                // A row without a line keeps the file of the row before, which may be any function's.
                frame.name = crates.qualify(&name, if line == 0 { "" } else { file });
            } else {
                frame = Frame::from_symbol(&name);
            }
        }
        frame.file = file.into();
        frame.line = line;
        frame
    }
}
