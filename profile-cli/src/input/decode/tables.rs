//! All of a pprof file but its samples: kept raw until the end, then checked and resolved.

use std::io;
use std::ops::Range;

use profiled_format::{
    Function, Label, LabelValue, Line, Location, Mapping, Profile, Text, ValueType,
};
use rustc_hash::FxHashMap;

use super::wire::{self, Value, number_fields};
use super::{check_count, invalid};

const MAX_INLINED: usize = 1000;
const MAX_SAMPLE_TYPES: usize = 100;

#[derive(Default)]
pub struct Tables {
    bytes: Vec<u8>,
    /// Each message's field number, and its place in `bytes`.
    messages: Vec<(u32, Range<usize>)>,
    /// The profile's fields that are plain numbers, by field number.
    numbers: [u64; 15],
    comments: Vec<u64>,
}

impl Tables {
    pub fn len(&self) -> usize {
        self.messages.len() + self.comments.len()
    }

    pub fn set_aside(&mut self, field: u32, value: Value<'_>) -> io::Result<()> {
        match field {
            1 | 3..=6 | 11 => {
                let start = self.bytes.len();
                self.bytes.extend_from_slice(value.bytes()?);
                self.messages.push((field, start..self.bytes.len()));
            }
            9 | 10 | 12 | 14 => self.numbers[field as usize] = value.number()?,
            13 => value.numbers(|index| self.comments.push(index))?,
            _ => {}
        }
        Ok(())
    }

    fn messages(&self, wanted: u32) -> impl Iterator<Item = &[u8]> {
        let found = self
            .messages
            .iter()
            .filter(move |(field, _)| *field == wanted);
        found.map(|(_, range)| &self.bytes[range.clone()])
    }

    /// A profile without samples, with the locations that have these IDs and these sets of labels.
    pub fn resolve(&self, location_ids: &[u64], label_sets: &[&[u8]]) -> io::Result<Profile> {
        check_count(self.messages(1).count(), MAX_SAMPLE_TYPES, "sample types")?;
        if self.messages(1).next().is_none() {
            return Err(wire::malformed(()));
        }
        let strings = Strings(
            self.messages(6)
                .map(|bytes| String::from_utf8_lossy(bytes).into())
                .collect(),
        );
        let mappings = Ids::of("mapping", self.messages(3))?;
        let functions = Ids::of("function", self.messages(5))?;
        let locations = Ids::of("location", self.messages(4))?;
        let location = |&id| {
            location(
                locations.messages[locations.index(id)? as usize],
                &mappings,
                &functions,
            )
        };
        let default_sample_type = strings.get(self.numbers[14])?;
        Ok(Profile {
            sample_types: each(self.messages(1), |message| strings.value_type(message))?,
            default_sample_type: (!default_sample_type.is_empty()).then_some(default_sample_type),
            period_type: self
                .messages(11)
                .last()
                .map(|message| strings.value_type(message))
                .transpose()?,
            period: self.numbers[12] as i64,
            time_nanos: self.numbers[9] as i64,
            duration_nanos: self.numbers[10] as i64,
            comments: self.distinct_comments(&strings)?,
            mappings: each(self.messages(3), |message| strings.mapping(message))?,
            functions: each(self.messages(5), |message| strings.function(message))?,
            locations: each(location_ids, location)?,
            label_sets: each(label_sets, |fields| strings.labels(fields))?,
            ..Profile::default()
        })
    }

    fn distinct_comments(&self, strings: &Strings) -> io::Result<Vec<String>> {
        let mut seen = rustc_hash::FxHashSet::default();
        // Go's `pprof` repeats no comment when it merges, so a repeat adds nothing but size.
        let first_uses = self.comments.iter().filter(|&&index| seen.insert(index));
        each(first_uses, |&index| Ok(strings.get(index)?.to_string()))
    }
}

fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    read: impl FnMut(T) -> io::Result<U>,
) -> io::Result<Vec<U>> {
    items.into_iter().map(read).collect()
}

fn dangling(what: &str, id: u64) -> io::Error {
    invalid(format!(
        "it refers to {what} {id}, which it does not hold; it is damaged or cut short"
    ))
}

/// The messages of one table, found by the ID in their first field.
struct Ids<'a> {
    what: &'static str,
    messages: Vec<&'a [u8]>,
    indices: FxHashMap<u64, u32>,
}

impl<'a> Ids<'a> {
    fn of(what: &'static str, messages: impl Iterator<Item = &'a [u8]>) -> io::Result<Self> {
        let messages: Vec<&[u8]> = messages.collect();
        let mut indices = FxHashMap::default();
        for (index, message) in (0..).zip(&messages) {
            let [id] = number_fields(message)?;
            if indices.insert(id, index).is_some() {
                return Err(invalid(format!(
                    "it holds {what} {id} twice; it is damaged"
                )));
            }
        }
        Ok(Ids {
            what,
            messages,
            indices,
        })
    }

    fn index(&self, id: u64) -> io::Result<u32> {
        self.indices
            .get(&id)
            .copied()
            .ok_or_else(|| dangling(self.what, id))
    }
}

fn location(mut message: &[u8], mappings: &Ids<'_>, functions: &Ids<'_>) -> io::Result<Location> {
    let [_, mapping, address] = number_fields(message)?;
    let mapping = (mapping != 0)
        .then(|| mappings.index(mapping))
        .transpose()?;
    let mut lines = Vec::new();
    while !message.is_empty() {
        if let (4, line) = wire::next_field(&mut message)? {
            let [function, line] = number_fields(line.bytes()?)?;
            lines.push(Line {
                function: functions.index(function)?,
                line: line.try_into().unwrap_or(0),
            });
        }
    }
    check_count(lines.len(), MAX_INLINED, "functions inlined at one address")?;
    Ok(Location {
        mapping,
        address,
        lines,
    })
}

struct Strings(Vec<Text>);

impl Strings {
    fn get(&self, index: u64) -> io::Result<Text> {
        let found = usize::try_from(index)
            .ok()
            .and_then(|index| self.0.get(index));
        found.cloned().ok_or_else(|| dangling("string", index))
    }

    fn value_type(&self, message: &[u8]) -> io::Result<ValueType> {
        let [name, unit] = number_fields(message)?;
        Ok(ValueType {
            name: self.get(name)?,
            unit: self.get(unit)?,
        })
    }

    fn mapping(&self, message: &[u8]) -> io::Result<Mapping> {
        let [_, start, limit, offset, file, build_id, has_functions] = number_fields(message)?;
        let (file, build_id) = (self.get(file)?, self.get(build_id)?);
        Ok(Mapping {
            start,
            limit,
            offset,
            file,
            build_id,
            has_functions: has_functions != 0,
        })
    }

    fn function(&self, message: &[u8]) -> io::Result<Function> {
        let [_, name, system_name, file, start_line] = number_fields(message)?;
        Ok(Function {
            name: self.get(name)?,
            system_name: self.get(system_name)?,
            file: self.get(file)?,
            start_line: start_line.try_into().unwrap_or(0),
        })
    }

    fn labels(&self, mut fields: &[u8]) -> io::Result<Vec<Label>> {
        let mut labels = Vec::new();
        while !fields.is_empty() {
            let [key, text, number, unit] =
                number_fields(wire::next_field(&mut fields)?.1.bytes()?)?;
            let value = match (text, number, unit) {
                (0, 0, 0) => continue,
                (0, _, _) => LabelValue::Number(number as i64, self.get(unit)?),
                _ => LabelValue::Text(self.get(text)?),
            };
            labels.push(Label {
                key: self.get(key)?,
                value,
            });
        }
        Ok(labels)
    }
}
