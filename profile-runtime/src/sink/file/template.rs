//! A path with placeholders: expands it, and finds the files that it has produced.

use std::fs;
use std::path::{Path, PathBuf, is_separator};

use crate::sys::descriptor::list_directory;

/// What tells one file of a template from the next. Sorts oldest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    pub seq: u64,
    /// Unix seconds.
    pub time: u64,
    /// From 2 on, a suffix that avoids a name in use: `cpu-2.pprof`.
    pub copy: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Byte(u8),
    Seq,
    Time,
    Copy,
}

/// An absolute path in which only the [`Stamp`] is left to fill in.
pub(super) struct Template(Vec<Piece>);

impl Template {
    /// `base` is taken as it is. `constant` gives the placeholders that never change.
    pub(super) fn new(base: &Path, pattern: &str, constant: &dyn Fn(&str) -> String) -> Self {
        let mut template = Self(Vec::new());
        if !Path::new(pattern).is_absolute() {
            template.push(base.join("").as_os_str().as_encoded_bytes());
        }
        let name = pattern.rfind(is_separator).map_or(0, |slash| slash + 1);
        let dot = pattern.rfind('.').filter(|&dot| dot > name);
        let (stem, extension) = pattern.split_at(dot.unwrap_or(pattern.len()));
        template.parse(stem, constant);
        template.0.push(Piece::Copy);
        template.parse(extension, constant);
        template
    }

    fn parse(&mut self, mut rest: &str, constant: &dyn Fn(&str) -> String) {
        while let Some((text, after)) = rest.split_once('{')
            && let Some((word, after)) = after.split_once('}')
        {
            self.push(text.as_bytes());
            match word {
                "seq" => self.0.push(Piece::Seq),
                "time" => self.0.push(Piece::Time),
                _ => self.push(constant(word).as_bytes()),
            }
            rest = after;
        }
        self.push(rest.as_bytes());
    }

    fn push(&mut self, text: &[u8]) {
        self.0.extend(text.iter().map(|&byte| Piece::Byte(byte)));
    }

    pub(super) fn has_seq(&self) -> bool {
        self.0.contains(&Piece::Seq)
    }

    /// Whether each period gets a name of its own.
    pub(super) fn varies(&self) -> bool {
        varies(&self.0)
    }

    /// How many of the directories above a file belong to its period alone.
    pub(super) fn own_directories(&self) -> usize {
        let from_first_varying = components(&self.0).skip_while(|it| !varies(it));
        from_first_varying.count().saturating_sub(1)
    }

    pub(super) fn expand(&self, stamp: Stamp) -> PathBuf {
        expand(&self.0, stamp)
    }

    /// The regular files that this template could have named, oldest first.
    pub(super) fn existing(&self) -> Vec<(Stamp, PathBuf)> {
        let fixed = self.0.iter().position(|it| !matches!(it, Piece::Byte(_)));
        let above = self.0[..fixed.unwrap_or(0)].iter().rposition(separates);
        let (root, rest) = self.0.split_at(above.map_or(0, |at| at + 1));
        let mut found = vec![(Stamp::default(), expand(root, Stamp::default()))];
        for component in components(rest) {
            let mut deeper = Vec::new();
            for (stamp, directory) in found {
                if component.iter().all(|it| matches!(it, Piece::Byte(_))) {
                    deeper.push((stamp, directory.join(expand(component, stamp))));
                    continue;
                }
                for name in list_directory(&directory).into_iter().flatten() {
                    let stamp = read(component, name.as_encoded_bytes(), stamp);
                    deeper.extend(stamp.map(|stamp| (stamp, directory.join(name))));
                }
            }
            found = deeper;
        }
        found.retain(|(stamp, path)| {
            *path == self.expand(*stamp) && fs::symlink_metadata(path).is_ok_and(|it| it.is_file())
        });
        found.sort_unstable_by_key(|(stamp, _)| *stamp);
        found
    }
}

fn separates(piece: &Piece) -> bool {
    matches!(*piece, Piece::Byte(byte) if is_separator(byte.into()))
}

fn components(pieces: &[Piece]) -> impl Iterator<Item = &[Piece]> {
    pieces.split(separates).filter(|it| !it.is_empty())
}

fn varies(pieces: &[Piece]) -> bool {
    pieces.contains(&Piece::Seq) || pieces.contains(&Piece::Time)
}

fn expand(pieces: &[Piece], stamp: Stamp) -> PathBuf {
    let mut path = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Byte(byte) => path.push(*byte),
            Piece::Seq => path.extend(stamp.seq.to_string().bytes()),
            Piece::Time => path.extend(stamp.time.to_string().bytes()),
            Piece::Copy if stamp.copy > 1 => path.extend(format!("-{}", stamp.copy).bytes()),
            Piece::Copy => {}
        }
    }
    crate::sys::files::path_from_bytes(path)
}

/// The stamp that makes `pieces` spell `name`.
fn read(pieces: &[Piece], name: &[u8], stamp: Stamp) -> Option<Stamp> {
    let Some((piece, pieces)) = pieces.split_first() else {
        return name.is_empty().then_some(stamp);
    };
    let number = |name: &[u8], digits: usize| {
        let text = name
            .get(..digits)
            .filter(|it| it.iter().all(u8::is_ascii_digit))?;
        str::from_utf8(text).ok()?.parse::<u64>().ok()
    };
    match piece {
        Piece::Byte(byte) => read(pieces, name.strip_prefix(&[*byte])?, stamp),
        // Unix seconds have ten digits from 2001 to 2286, so `cpu_1.prof` is someone else's file.
        Piece::Time => {
            let time = number(name, 10)?;
            read(pieces, &name[10..], Stamp { time, ..stamp })
        }
        Piece::Seq => (1..19).find_map(|digits| {
            let seq = number(name, digits)?;
            read(pieces, &name[digits..], Stamp { seq, ..stamp })
        }),
        Piece::Copy => read(pieces, name, stamp).or_else(|| {
            let name = name.strip_prefix(b"-")?;
            (1..10).find_map(|digits| {
                let copy = number(name, digits)?;
                read(pieces, &name[digits..], Stamp { copy, ..stamp })
            })
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(base: &Path, pattern: &str) -> Template {
        Template::new(base, pattern, &|word| format!("<{word}.{{seq}}>"))
    }

    #[test]
    fn only_the_pattern_is_expanded() {
        let stamp = Stamp {
            seq: 7,
            time: 1_800_000_000,
            copy: 2,
        };
        let expanded = |pattern| template(Path::new("/{time}"), pattern).expand(stamp);
        assert_eq!(
            expanded("{exe}_{seq}"),
            Path::new("/{time}/<exe.{seq}>_7-2")
        );
        assert_eq!(
            expanded("/a.b/{time}.pb.gz"),
            Path::new("/a.b/1800000000.pb-2.gz")
        );
        assert_eq!(expanded(".hidden"), Path::new("/{time}/.hidden-2"));
    }

    #[test]
    fn finds_its_own_files_and_no_others() {
        let directory = tempfile::tempdir().unwrap();
        let ours = [
            "r2/1800000000.prof",
            "r2/1800000000-2.prof",
            "r10/1700000000.prof",
        ];
        let others = [
            "r02/1800000000.prof",
            "r2/1.prof",
            "r2/1800000000.prof.bak",
            "r/1800000000.prof",
            "r2/1800000000-1.prof",
        ];
        for name in ours.iter().chain(&others) {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let template = template(directory.path(), "r{seq}/{time}.prof");
        let found: Vec<_> = template
            .existing()
            .into_iter()
            .map(|(_, path)| path)
            .collect();
        assert_eq!(found, ours.map(|name| directory.path().join(name)));
        assert_eq!(template.own_directories(), 1);
    }
}
