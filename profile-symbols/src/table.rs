//! Finds the function at each address in one pass over a symbol table.
//!
//! A profile has far fewer addresses than its program has symbols, so the addresses are what is
//! sorted, and only the names of symbols that cover one are read.

use std::cmp::Reverse;

use elf::abi;
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::string_table::StringTable;
use elf::symbol::{Symbol, SymbolTable};

use crate::module::Module;

#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub(crate) name: &'a str,
    pub(crate) start: u64,
}

pub(crate) struct Table<'a> {
    symbols: SymbolTable<'a, LittleEndian>,
    strings: StringTable<'a>,
    /// Whether every function is listed, so that one without a size reaches to the next.
    complete: bool,
}

impl<'a> Table<'a> {
    /// The full symbol table, which stripping removes.
    pub(crate) fn full(module: &Module<'a>) -> Option<Self> {
        let (symbols, strings) = module.elf.symbol_table().ok()??;
        Some(Table {
            symbols,
            strings,
            complete: true,
        })
    }

    /// The dynamic symbol table.
    pub(crate) fn exports(module: &Module<'a>) -> Self {
        let empty = || {
            (
                SymbolTable::new(LittleEndian, Class::ELF64, &[]),
                StringTable::default(),
            )
        };
        let table = module.elf.dynamic_symbol_table().ok().flatten();
        let (symbols, strings) = table.unwrap_or_else(empty);
        Table {
            symbols,
            strings,
            complete: false,
        }
    }

    /// The function at each of the ascending `addresses`.
    pub(crate) fn functions(
        &self,
        module: &Module<'_>,
        addresses: &[u64],
    ) -> Vec<Option<Function<'a>>> {
        let mut covering = vec![None; addresses.len()];
        // The last function to start between the previous address and this one.
        let mut preceding: Vec<Option<Symbol>> = vec![None; addresses.len()];
        for symbol in self.symbols.iter().filter(is_function) {
            let first = addresses.partition_point(|&address| address < symbol.st_value);
            if let Some(best) = preceding.get_mut(first)
                && best.as_ref().is_none_or(|it| it.st_value < symbol.st_value)
            {
                *best = Some(symbol.clone());
            }
            for (address, best) in addresses[first..].iter().zip(&mut covering[first..]) {
                if address - symbol.st_value >= symbol.st_size {
                    break;
                }
                self.offer(best, &symbol);
            }
        }

        let section = |address| module.code_at(address).map(|(_, it)| it.sh_addr);
        let mut last = None;
        let mut functions = Vec::with_capacity(addresses.len());
        for ((&address, covering), preceding) in addresses.iter().zip(&covering).zip(&preceding) {
            last = preceding.as_ref().or(last);
            let reaches = |it: &&Symbol| {
                self.complete && it.st_size == 0 && section(it.st_value) == section(address)
            };
            let symbol = covering.as_ref().or_else(|| last.filter(reaches));
            functions.push(symbol.and_then(|symbol| {
                let (name, start) = (self.name(symbol)?, symbol.st_value);
                Some(Function { name, start })
            }));
        }
        functions
    }

    /// The name of entry number `index`.
    pub(crate) fn name_at(&self, index: u32) -> Option<&'a str> {
        self.name(&self.symbols.get(index as usize).ok()?)
    }

    /// The name without its version, as in `free@GLIBC_2.2.5`.
    fn name(&self, symbol: &Symbol) -> Option<&'a str> {
        let name = self.strings.get(symbol.st_name as usize).ok()?;
        name.split('@').next().filter(|name| !name.is_empty())
    }

    /// Keeps the innermost symbol, and among aliases the one that programmers know: `malloc`, not
    /// `__libc_malloc` or `__GI___libc_malloc`.
    fn offer(&self, best: &mut Option<Symbol>, symbol: &Symbol) {
        let rank = |symbol: &Symbol| {
            let name = self.name(symbol).unwrap_or("");
            let underscores = name.bytes().take_while(|&byte| byte == b'_').count();
            let local = symbol.st_bind() == abi::STB_LOCAL;
            (
                Reverse(symbol.st_value),
                name.is_empty(),
                local,
                underscores,
                name.len(),
                name,
            )
        };
        if best.as_ref().is_none_or(|best| rank(symbol) < rank(best)) {
            *best = Some(symbol.clone());
        }
    }
}

fn is_function(symbol: &Symbol) -> bool {
    let is_code = match symbol.st_symtype() {
        abi::STT_FUNC | abi::STT_GNU_IFUNC => true,
        // Assembly often leaves the type out. Local labels, unlike its entry points, name no function.
        abi::STT_NOTYPE => symbol.st_bind() != abi::STB_LOCAL || symbol.st_size > 0,
        _ => false,
    };
    is_code && !symbol.is_undefined() && symbol.st_shndx != abi::SHN_ABS
}
