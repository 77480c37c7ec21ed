//! Walks the fields of protobuf messages without copying them.

use std::io::{self, BufRead, Read};

use prost::encoding::{WireType, decode_key, decode_varint};

use super::{MAX_RECORD, invalid};

/// The most bytes that a varint takes.
const MAX_VARINT: usize = 10;

/// A field's value. pprof has no fixed-width fields, so unknown ones come as bytes.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

pub fn malformed<Cause>(_: Cause) -> io::Error {
    invalid("it is damaged, or is neither pprof nor folded stacks")
}

impl<'a> Value<'a> {
    pub fn number(self) -> io::Result<u64> {
        match self {
            Value::Number(number) => Ok(number),
            Value::Bytes(_) => Err(malformed(())),
        }
    }

    #[inline]
    pub fn bytes(self) -> io::Result<&'a [u8]> {
        match self {
            Value::Bytes(bytes) => Ok(bytes),
            Value::Number(_) => Err(malformed(())),
        }
    }

    /// Visits the numbers of a repeated field, packed or not.
    #[inline]
    pub fn numbers(self, mut visit: impl FnMut(u64)) -> io::Result<()> {
        match self {
            Value::Number(number) => visit(number),
            Value::Bytes(mut packed) => {
                while !packed.is_empty() {
                    visit(varint(&mut packed)?);
                }
            }
        }
        Ok(())
    }
}

/// Location IDs, which are most of a profile, seldom take more than two bytes.
#[inline(always)]
fn varint(bytes: &mut &[u8]) -> io::Result<u64> {
    let (number, rest) = match **bytes {
        [low @ ..0x80, ref rest @ ..] => (low.into(), rest),
        [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
        _ => return decode_varint(bytes).map_err(malformed),
    };
    *bytes = rest;
    Ok(number)
}

/// What follows a field's key.
enum Head {
    Number(u64),
    /// So many bytes are still to come.
    Length(usize),
}

#[inline(always)]
fn field_head(bytes: &mut &[u8]) -> io::Result<(u32, Head)> {
    let (field, wire_type) = decode_key(bytes).map_err(malformed)?;
    let rest = match wire_type {
        WireType::Varint => Head::Number(varint(bytes)?),
        WireType::LengthDelimited => {
            Head::Length(usize::try_from(varint(bytes)?).map_err(malformed)?)
        }
        WireType::SixtyFourBit => Head::Length(8),
        WireType::ThirtyTwoBit => Head::Length(4),
        WireType::StartGroup | WireType::EndGroup => return Err(malformed(())),
    };
    Ok((field, rest))
}

/// Takes the next field off the front of `message`.
#[inline(always)]
pub fn next_field<'a>(message: &mut &'a [u8]) -> io::Result<(u32, Value<'a>)> {
    Ok(match field_head(message)? {
        (field, Head::Number(number)) => (field, Value::Number(number)),
        (field, Head::Length(length)) => (
            field,
            Value::Bytes(message.split_off(..length).ok_or_else(|| malformed(()))?),
        ),
    })
}

/// The number of the field that `head` opens with, and as much of its bytes as `head` has.
pub fn first_field(mut head: &[u8]) -> Option<(u32, &[u8])> {
    match field_head(&mut head).ok()? {
        (field, Head::Number(_)) => Some((field, &[])),
        (field, Head::Length(length)) => Some((field, &head[..length.min(head.len())])),
    }
}

/// The numbers of the fields in a message that may be cut short.
pub fn field_numbers(mut message: &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let (field, _) = first_field(message)?;
        if next_field(&mut message).is_err() {
            message = &[];
        }
        Some(field)
    })
}

/// Fields 1 to `N` of a message, where they are numbers, and otherwise 0.
pub fn number_fields<const N: usize>(mut message: &[u8]) -> io::Result<[u64; N]> {
    let mut numbers = [0; N];
    while !message.is_empty() {
        if let (field, Value::Number(number)) = next_field(&mut message)?
            && let Some(slot) = numbers.get_mut(field as usize - 1)
        {
            *slot = number;
        }
    }
    Ok(numbers)
}

/// Visits each field of the message that `reader` holds, with only one in memory at a time.
pub fn stream_fields(
    mut reader: impl BufRead,
    mut visit: impl FnMut(u32, Value<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut record = Vec::new();
    while !reader.fill_buf()?.is_empty() {
        record.clear();
        copy_varint(&mut reader, &mut record)?;
        // After a key whose low bit is clear comes a varint: the value, or a length.
        if record[0] & 1 == 0 {
            copy_varint(&mut reader, &mut record)?;
        }
        match field_head(&mut &record[..])? {
            (field, Head::Number(number)) => visit(field, Value::Number(number))?,
            (_, Head::Length(length)) if length > MAX_RECORD => return Err(malformed(())),
            (field, Head::Length(length)) => {
                record.resize(length, 0);
                reader.read_exact(&mut record)?;
                visit(field, Value::Bytes(&record))?;
            }
        }
    }
    Ok(())
}

#[inline]
fn copy_varint(reader: &mut impl Read, out: &mut Vec<u8>) -> io::Result<()> {
    for _ in 0..MAX_VARINT {
        let mut byte = [0];
        reader.read_exact(&mut byte)?;
        out.push(byte[0]);
        if byte[0] < 0x80 {
            return Ok(());
        }
    }
    Err(malformed(()))
}
