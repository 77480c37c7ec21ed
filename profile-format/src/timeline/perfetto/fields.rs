//! The field numbers and constants of Perfetto's `.proto` files, a module for each message.

pub(super) mod trace {
    pub const PACKET: u32 = 1;
}

pub(super) mod packet {
    pub const CLOCK_SNAPSHOT: u32 = 6;
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const INTERNED: u32 = 12;
    pub const FLAGS: u32 = 13;
    pub const DEFAULTS: u32 = 59;
    pub const TRACK: u32 = 60;
    pub const PERF_SAMPLE: u32 = 66;

    /// The values of `FLAGS`.
    pub const STATE_CLEARED: u64 = 1;
    pub const NEEDS_STATE: u64 = 2;
}

pub(super) mod defaults {
    pub const TRACK_EVENT: u32 = 11;
    pub const CLOCK: u32 = 58;
}

pub(super) mod clock {
    /// In a snapshot.
    pub const CLOCKS: u32 = 1;

    pub const ID: u32 = 1;
    pub const TIMESTAMP: u32 = 2;
    pub const IS_INCREMENTAL: u32 = 3;

    /// The values of `ID`: the trace's own clock, and the first that belongs to a sequence.
    pub const OF_TRACE: u64 = 6;
    pub const OF_SEQUENCE: u64 = 64;
}

pub(super) mod event {
    pub const ANNOTATION: u32 = 4;
    pub const TYPE: u32 = 9;
    pub const NAME_IID: u32 = 10;
    /// The same in an event's defaults.
    pub const TRACK: u32 = 11;
    pub const COUNTER_VALUE: u32 = 30;

    /// The values of `TYPE`.
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const COUNTER: u64 = 4;
}

pub(super) mod annotation {
    pub const NAME_IID: u32 = 1;
    pub const STRING_IID: u32 = 17;
}

pub(super) mod track {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const PROCESS: u32 = 3;
    pub const THREAD: u32 = 4;
    pub const PARENT: u32 = 5;
    pub const COUNTER: u32 = 8;
}

pub(super) mod process {
    pub const PID: u32 = 1;
    pub const NAME: u32 = 6;
}

pub(super) mod thread {
    pub const PID: u32 = 1;
    pub const TID: u32 = 2;
    pub const NAME: u32 = 5;
}

pub(super) mod counter {
    pub const UNIT: u32 = 3;

    /// The values of `UNIT`.
    pub const COUNT: u64 = 2;
    pub const BYTES: u64 = 3;
}

pub(super) mod sample {
    pub const PID: u32 = 2;
    pub const TID: u32 = 3;
    pub const CALLSTACK_IID: u32 = 4;
}

pub(super) mod interned {
    pub const EVENT_NAMES: u32 = 2;
    pub const ANNOTATION_NAMES: u32 = 3;
    pub const FUNCTION_NAMES: u32 = 5;
    pub const FRAMES: u32 = 6;
    pub const CALLSTACKS: u32 = 7;
    pub const MAPPING_PATHS: u32 = 17;
    pub const MAPPINGS: u32 = 19;
    pub const ANNOTATION_STRINGS: u32 = 29;

    /// In an entry of any table.
    pub const IID: u32 = 1;
    /// In an entry of a table of strings.
    pub const TEXT: u32 = 2;
    pub const FRAME_FUNCTION: u32 = 2;
    pub const FRAME_MAPPING: u32 = 3;
    pub const FRAME_PC: u32 = 4;
    pub const CALLSTACK_FRAMES: u32 = 2;
    pub const MAPPING_PATH: u32 = 7;
}
