//! The call stacks of samples and waits, as one tree of functions.

use std::iter;

use crate::origin::{self, Program};
use crate::{IndexSet, Text};

/// The tree counts as full past this many nodes.
const MAX_NODES: usize = 1 << 18;

/// A stack that a timeline knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackId(u32);

#[derive(PartialEq, Eq, Hash)]
struct Node {
    /// The caller's node, or 0 at the root.
    caller: u32,
    function: u32,
}

/// Functions and nodes are numbered from 1.
#[derive(Default)]
pub(super) struct Stacks {
    names: IndexSet<Text>,
    nodes: IndexSet<Node>,
}

impl Stacks {
    pub(super) fn intern(&mut self, leaf_first: &[&str]) -> StackId {
        let leaf_first = match leaf_first {
            [] => &["[unknown]"],
            names => names,
        };
        let mut caller = 0;
        for name in leaf_first.iter().rev() {
            let known = self.names.get_index_of(*name);
            let function =
                known.unwrap_or_else(|| self.names.insert_full((*name).into()).0) as u32 + 1;
            caller = self.nodes.insert_full(Node { caller, function }).0 as u32 + 1;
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
        self.nodes.len() > MAX_NODES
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
        self.stacks.nodes[self.id as usize - 1].function
    }

    /// The name of its leaf function.
    pub(super) fn name(self) -> &'a str {
        &self.stacks.names[self.function() as usize - 1]
    }

    pub(super) fn caller(self) -> Option<Self> {
        let id = self.stacks.nodes[self.id as usize - 1].caller;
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
