//! Walks a stack from its root, past the frames that the page's "Tidy frames" folds away.
//!
//! `page/fold.js` has the same rule, and a browser test compares the two.

use crate::frames::Frames;
use crate::{Origin, Role};

/// A place in a stack: how many locations lie below it, and how many names at its own location.
type Position = (u32, u32);

/// A sample, and how far from its root the walk has come.
pub(super) struct Cursor<'a> {
    /// The locations still to come, leaf first.
    locations: &'a [u32],
    /// The names still to come at the current location, innermost first.
    inlined: &'a [u32],
    /// The innermost frame outside std, or else the leaf.
    site: Position,
    /// Whether all frames so far are only there to start the program.
    is_starting: bool,
    caller: Option<Origin>,
    /// The current frame; `None` past the leaf.
    pub name: Option<u32>,
    pub value: i64,
    /// The value that it is compared with, or 0.
    pub base: i64,
}

impl<'a> Cursor<'a> {
    pub fn new(stack: &'a [u32], value: i64, base: i64, frames: &Frames, roles: &[Role]) -> Self {
        let site = (0..).zip(stack).find_map(|(depth, &location)| {
            let mut names = frames.at(location).iter();
            let inlined = names.position(|&name| !roles[name as usize].is_go_between)?;
            Some((depth, inlined as u32))
        });
        Self {
            locations: stack,
            inlined: &[],
            site: site.unwrap_or_default(),
            is_starting: site.is_some(),
            caller: None,
            name: None,
            value,
            base,
        }
    }

    /// Moves to the next frame that is shown. With no `roles`, all are.
    pub fn descend(&mut self, frames: &'a Frames, roles: Option<&[Role]>) {
        loop {
            if let ([], [inner @ .., outermost]) = (self.inlined, self.locations) {
                (self.inlined, self.locations) = (frames.at(*outermost), inner);
            }
            self.name = self.inlined.split_off_last().copied();
            match self.name.zip(roles) {
                Some((name, roles))
                    if self.is_folded(roles[name as usize]) && !frames.is_stand_in(name) => {}
                _ => return,
            }
        }
    }

    fn is_folded(&mut self, role: Role) -> bool {
        let position = (self.locations.len() as u32, self.inlined.len() as u32);
        self.is_starting &= position > self.site && (role.is_go_between || role.is_scaffolding);
        let is_internal =
            self.caller.replace(role.origin) == Some(role.origin) && role.is_go_between;
        let is_kept = position == self.site || position == (0, 0);
        !is_kept && (self.is_starting || role.is_scaffolding || is_internal)
    }
}
