//! The runtime's imports run one way: down its layers, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// The names from the crate's root down to a module or an item.
type Name = Vec<String>;

/// These folders are picked by `cfg`, and what they hold is known by the name of their parent.
const SYSTEMS: [&str; 5] = ["linux", "macos", "portable", "unix", "windows"];

/// Every name that one file mentions, tests aside.
struct Mentions {
    module: Name,
    names: Vec<Name>,
    /// The `pub use` items: the name that each makes, and the one that it stands for.
    aliases: Vec<(Name, Name)>,
}

impl Mentions {
    fn resolve(&self, path: &[String]) -> Name {
        let ups = path.iter().take_while(|it| *it == "super").count();
        let mut name = match path.split_first() {
            Some((first, rest)) if first == "crate" => rest.to_vec(),
            _ => [
                &self.module[..self.module.len().saturating_sub(ups)],
                &path[ups..],
            ]
            .concat(),
        };
        name.retain(|it| it != "self" && !SYSTEMS.contains(&&**it));
        name
    }

    fn add_tree(&mut self, mut path: Name, tree: &syn::UseTree, is_public: bool) {
        let (last, alias) = match tree {
            syn::UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.add_tree(path, &it.tree, is_public);
            }
            syn::UseTree::Group(it) => {
                return it
                    .items
                    .iter()
                    .for_each(|it| self.add_tree(path.clone(), it, is_public));
            }
            syn::UseTree::Glob(_) => return self.names.push(self.resolve(&path)),
            syn::UseTree::Name(it) => (&it.ident, &it.ident),
            syn::UseTree::Rename(it) => (&it.ident, &it.rename),
        };
        path.push(last.to_string());
        if is_public {
            self.aliases
                .push((self.resolve(&[alias.to_string()]), self.resolve(&path)));
        }
        self.names.push(self.resolve(&path));
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(
            Vec::new(),
            &item.tree,
            !matches!(item.vis, syn::Visibility::Inherited),
        );
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Name = path
            .segments
            .iter()
            .map(|it| it.ident.to_string())
            .collect();
        if ["crate", "super"].contains(&&*names[0]) && names.len() > 1 {
            self.names.push(self.resolve(&names));
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" && item.ident != "models" {
            self.module.push(item.ident.to_string());
            visit::visit_item_mod(self, item);
            self.module.pop();
        }
    }
}

fn read(path: &Path, module: Name, into: &mut Vec<Mentions>) {
    if path.is_file() {
        let mut mentions = Mentions {
            module,
            names: Vec::new(),
            aliases: Vec::new(),
        };
        mentions.visit_file(&syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap());
        return into.push(mentions);
    }
    for path in fs::read_dir(path).unwrap().map(|it| it.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = (name != "mod" && name != "lib").then(|| name.to_owned());
        if path.extension().is_none_or(|it| it == "rs") {
            read(&path, module.iter().cloned().chain(inner).collect(), into);
        }
    }
}

fn source() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/profile-runtime/src"))
}

/// Which modules import which of their siblings, each with all that is inside it.
fn imports() -> BTreeSet<(Name, Name)> {
    let mut files = Vec::new();
    read(source(), Vec::new(), &mut files);
    let modules: BTreeSet<_> = files.iter().map(|it| it.resolve(&[])).collect();
    let aliases: BTreeMap<_, _> = files.iter().flat_map(|it| it.aliases.clone()).collect();
    let mut imports = BTreeSet::new();
    for file in &files {
        let from = file.resolve(&[]);
        for name in &file.names {
            let aliased = (1..=name.len())
                .rev()
                .find_map(|end| aliases.get(&name[..end]));
            for to in [name].into_iter().chain(aliased) {
                let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
                if let Some((from, to)) = from.get(..=shared).zip(to.get(..=shared))
                    && modules.contains(to)
                {
                    imports.insert((from.to_vec(), to.to_vec()));
                }
            }
        }
    }
    imports
}

#[test]
fn no_import_runs_upward() {
    let root = syn::parse_file(&fs::read_to_string(source().join("lib.rs")).unwrap()).unwrap();
    let layers = root.items.iter().filter_map(|item| match item {
        syn::Item::Mod(layer) => Some(vec![layer.ident.to_string()]),
        _ => None,
    });
    let layers = Vec::from_iter(layers);
    let height = |name| layers.iter().position(|it| it == name);
    let imports = imports();
    let (downward, upward): (Vec<_>, Vec<_>) = imports
        .iter()
        .filter(|(from, _)| from.len() == 1)
        .partition(|(from, to)| height(from) > height(to));
    assert!(downward.len() > layers.len(), "the imports were not found");
    assert!(upward.is_empty(), "these import a higher layer: {upward:?}");
}

#[test]
fn no_modules_form_a_circle() {
    let mut left = imports();
    // An import is on no circle if its target imports nothing, or nothing imports its source.
    loop {
        let before = left.clone();
        left.retain(|(from, to)| {
            before.iter().any(|it| it.0 == *to) && before.iter().any(|it| it.1 == *from)
        });
        if left == before {
            break;
        }
    }
    let lines = Vec::from_iter(
        left.iter()
            .map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::"))),
    );
    assert!(left.is_empty(), "{}", lines.join("\n"));
}
