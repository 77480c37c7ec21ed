//! Tells a function's own locals from those that a future keeps across an `.await`.

/// Whether `address` is in the frame of whoever called the function that has `callee` as a local.
/// If the stack can't be unwound, nearness to it has to do.
pub fn is_in_callers_frame(address: usize, callee: &u8) -> bool {
    let callee = std::ptr::from_ref(callee).addr();
    // The stack pointers of the next frames outward: the caller's, and its caller's.
    let mut bounds = Vec::new();
    super::unwind::stack_pointers(&mut |sp| {
        bounds.extend((sp > callee).then_some(sp));
        bounds.len() < 2
    });
    let end = bounds.get(1).copied().unwrap_or(callee + (1 << 16));
    (callee..end).contains(&address)
}
