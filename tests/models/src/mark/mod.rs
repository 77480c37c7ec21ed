//! What the modelled file needs of the rest of `mark`.

mod edges;

mod slots {
    pub const BITS: u32 = 19;
}

mod mode {
    pub const TRACE: u32 = 1;
    pub const GATED: u32 = 2;

    pub fn get() -> u32 {
        TRACE
    }
}
