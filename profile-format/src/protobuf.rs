//! Writes the fields of protobuf messages.

/// The wire type of an integer.
const VARINT: u64 = 0;
/// The wire type of bytes that follow their length.
const DELIMITED: u64 = 2;

/// Appends an integer, seven bits to a byte, the lowest first.
#[inline]
pub(crate) fn varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn key(out: &mut Vec<u8>, field: u32, wire_type: u64) {
    varint(out, u64::from(field) << 3 | wire_type);
}

/// A message that is being written. Each method appends one field.
pub trait Fields {
    /// An integer, an enum or a flag.
    fn number(&mut self, field: u32, value: u64);
    /// A string, bytes, or a message that is already encoded.
    fn bytes(&mut self, field: u32, bytes: &[u8]);
    /// The message that `body` writes.
    fn message(&mut self, field: u32, body: &dyn Fn(&mut Self));
}

impl Fields for Vec<u8> {
    fn number(&mut self, field: u32, value: u64) {
        key(self, field, VARINT);
        varint(self, value);
    }

    fn bytes(&mut self, field: u32, bytes: &[u8]) {
        key(self, field, DELIMITED);
        varint(self, bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    fn message(&mut self, field: u32, body: &dyn Fn(&mut Self)) {
        key(self, field, DELIMITED);
        let start = self.len();
        body(self);
        let end = self.len();
        varint(self, (end - start) as u64);
        let prefix = self.len() - end;
        self[start..].rotate_right(prefix);
    }
}
