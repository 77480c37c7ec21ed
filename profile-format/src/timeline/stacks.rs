//! The call stacks of samples and waits, as one tree of functions.

use std::iter;

use rustc_hash::FxHashMap;

use crate::origin::{self, Program};
use crate::{Numbered, Text};

/// The tree counts as full past this many nodes.
const MOST_NODES: usize = 1 << 18;

/// A stack that a timeline knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackId(u32);

/// A caller's node, or 0 at the root, and the function that it calls.
type Node = (u32, u32);

/// Functions and nodes are numbered from 1.
#[derive(Default)]
pub(super) struct Stacks {
    names: Numbered<Text>,
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, u32>,
}

impl Stacks {
    pub(super) fn intern(&mut self, leaf_first: &[&str]) -> StackId {
        let leaf_first = match leaf_first {
            [] => &["[unknown]"],
            names => names,
        };
        let mut caller = 0;
        for name in leaf_first.iter().rev() {
            let node = (caller, self.names.number_of(*name) + 1);
            caller = *self.numbers.entry(node).or_insert_with(|| {
                self.nodes.push(node);
                self.nodes.len() as u32
            });
        }
        StackId(caller)
    }

    pub(super) fn get(&self, id: StackId) -> Stack<'_> {
        Stack {
            stacks: self,
            id: id.0,
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.nodes.len() > MOST_NODES
    }
}

/// One node of the tree, which stands for the stack that ends in it.
#[derive(Clone, Copy)]
pub(super) struct Stack<'a> {
    stacks: &'a Stacks,
    /// The node's number.
    pub(super) id: u32,
}

impl<'a> Stack<'a> {
    /// The number of its leaf function.
    pub(super) fn function(self) -> u32 {
        self.stacks.nodes[self.id as usize - 1].1
    }

    /// The name of its leaf function.
    pub(super) fn name(self) -> &'a str {
        &self.stacks.names[self.function() as usize - 1]
    }

    pub(super) fn caller(self) -> Option<Self> {
        let id = self.stacks.nodes[self.id as usize - 1].0;
        (id != 0).then_some(Self { id, ..self })
    }

    /// Itself, then its callers.
    pub(super) fn frames(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |frame| frame.caller())
    }

    /// A line for each function, leaf first.
    pub(super) fn text(self) -> String {
        self.frames().map(Self::name).collect::<Vec<_>>().join("\n")
    }

    /// The function that the program called in order to wait, such as `Receiver::recv`.
    pub(super) fn wait_name(self) -> &'a str {
        let is_own = |frame: Self| {
            // A name without a path is libc's, for all that can be told here.
            let name = frame.name();
            name.contains("::")
                && !origin::is_go_between(name, Program::default().origin(name, "", ""))
        };
        let below_own = self.frames().find(|it| it.caller().is_some_and(is_own));
        below_own.filter(|_| !is_own(self)).unwrap_or(self).name()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_named_by_what_the_program_called() {
        let name = |functions: &[&str]| {
            let mut stacks = Stacks::default();
            let id = stacks.intern(functions);
            stacks.get(id).wait_name().to_owned()
        };
        let (park, recv) = ("std::thread::park", "<std::sync::mpsc::Receiver<T>>::recv");
        assert_eq!(name(&["syscall", park, recv, "app::work", "main"]), recv);
        assert_eq!(name(&["app::inlined", "app::work"]), "app::inlined");
        assert_eq!(name(&["pthread_cond_wait", "worker"]), "pthread_cond_wait");
        assert_eq!(name(&[]), "[unknown]");
    }
}
