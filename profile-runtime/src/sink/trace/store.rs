//! Where a trace's bytes end up, and the cap on their number.
//!
//! A segment is half the cap. When the next bytes would not fit, the current segment is copied
//! behind its own opening into a new file, which replaces the old in one step. So the target loads
//! at any moment, and always ends with the newest events.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use profiled_format::timeline::Syntax;

use crate::sink::file::{Destination, OpenFile};

pub(super) struct Store {
    medium: Medium,
    /// A regular file has this after its last event at all times.
    ending: &'static [u8],
    cap: u64,
    /// Without the ending.
    length: u64,
    /// The opening and the offset of the current segment, if an older one comes before it.
    newest: Option<(Vec<u8>, u64)>,
    capped: bool,
}

enum Medium {
    File(Arc<Destination>, OpenFile),
    Memory(Vec<u8>),
}

/// What is left of a store that has ended.
pub(super) struct Stored {
    pub(super) capped: bool,
    /// Empty for a file.
    pub(super) bytes: Vec<u8>,
}

impl Store {
    /// The file takes its name with its first opening, so that it is never seen empty.
    pub(super) fn file(to: Arc<Destination>, syntax: Syntax, cap: u64) -> io::Result<Self> {
        let file = to.draft()?;
        Ok(Self {
            medium: Medium::File(to, file),
            ending: syntax.ending(),
            ..Self::memory(cap)
        })
    }

    pub(super) fn memory(cap: u64) -> Self {
        Self {
            medium: Medium::Memory(Vec::new()),
            ending: b"",
            cap,
            length: 0,
            newest: None,
            capped: false,
        }
    }

    /// Whether the target is anything but a regular file or memory.
    pub(super) fn is_pipe(&self) -> bool {
        matches!(&self.medium, Medium::File(destination, _) if !destination.is_regular())
    }

    pub(super) fn path(&self) -> PathBuf {
        match &self.medium {
            Medium::File(destination, _) => destination.path().into(),
            Medium::Memory(_) => PathBuf::new(),
        }
    }

    pub(super) fn start_segment(&mut self, mut opening: Vec<u8>) -> io::Result<()> {
        if self.length > 0 {
            self.newest = Some((opening, self.length));
            return Ok(());
        }
        let written = self.append(&mut opening);
        match &self.medium {
            Medium::File(destination, _) => {
                let published = written.and_then(|()| destination.publish());
                published.inspect_err(|_| destination.discard())
            }
            Medium::Memory(_) => written,
        }
    }

    /// Adds whole events, leaving `bytes` empty.
    pub(super) fn append(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let added = bytes.len() as u64;
        if self.length + added + self.ending.len() as u64 > self.cap
            && let Some((opening, offset)) = self.newest.take()
        {
            self.keep_from(offset, &opening)?;
        }
        match &mut self.medium {
            Medium::Memory(all) => all.extend_from_slice(bytes),
            Medium::File(to, file) if !to.is_regular() => file.write_all(bytes)?,
            Medium::File(_, file) => {
                bytes.extend_from_slice(self.ending);
                if let Err(cause) = file.write_at(self.length, bytes) {
                    // A full disk takes part of an event, which viewers would complain of.
                    let _ = file.truncate(self.length);
                    let _ = file.write_at(self.length, self.ending);
                    return Err(cause);
                }
            }
        }
        bytes.clear();
        self.length += added;
        Ok(())
    }

    pub(super) fn end(&mut self) -> io::Result<Stored> {
        let bytes = match &mut self.medium {
            Medium::Memory(all) => std::mem::take(all),
            Medium::File(destination, file) => {
                if !destination.is_regular() {
                    file.write_all(self.ending)?;
                }
                Vec::new()
            }
        };
        Ok(Stored {
            capped: self.capped,
            bytes,
        })
    }

    /// Replaces all before `offset` with `opening`.
    fn keep_from(&mut self, offset: u64, opening: &[u8]) -> io::Result<()> {
        match &mut self.medium {
            Medium::Memory(all) => drop(all.splice(..offset as usize, opening.iter().copied())),
            Medium::File(destination, file) => {
                let mut copy = || {
                    let mut new = destination.draft()?;
                    new.write_all(opening)?;
                    new.copy_from(file, offset)?;
                    destination.publish().map(|()| new)
                };
                *file = copy().inspect_err(|_| destination.discard())?;
            }
        }
        self.length = self.length - offset + opening.len() as u64;
        self.capped = true;
        Ok(())
    }
}
