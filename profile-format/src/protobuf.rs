//! Writes the fields of protobuf messages.

use prost::encoding::{WireType, encode_key, encode_varint};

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
        encode_key(field, WireType::Varint, self);
        encode_varint(value, self);
    }

    fn bytes(&mut self, field: u32, bytes: &[u8]) {
        encode_key(field, WireType::LengthDelimited, self);
        encode_varint(bytes.len() as u64, self);
        self.extend_from_slice(bytes);
    }

    fn message(&mut self, field: u32, body: &dyn Fn(&mut Self)) {
        encode_key(field, WireType::LengthDelimited, self);
        let start = self.len();
        body(self);
        let end = self.len();
        encode_varint((end - start) as u64, self);
        let prefix = self.len() - end;
        self[start..].rotate_right(prefix);
    }
}
