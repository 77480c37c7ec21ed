//! Function names for reading.

/// `alloc::vec::Vec<T,A>::push` as `Vec::push`.
pub fn short(_name: &str) -> String {
    todo!()
}
