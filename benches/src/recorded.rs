//! Counts what `profiled` really recorded, from its files and with none of its code.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::read::GzDecoder;

use crate::process::Figures;

/// Adds `samples` from `cpu.pprof`: the stacks taken, which may be fewer than the weighted total.
pub fn cpu_samples(dir: &Path, figures: &mut Figures) -> Result<()> {
    const STRING_TABLE: u64 = 6;
    let mut taken = None;
    each_field(
        BufReader::new(GzDecoder::new(File::open(dir.join("cpu.pprof"))?)),
        &mut |field| {
            if let Field::Bytes(STRING_TABLE, text) = field {
                taken = taken.or(number_after("samples taken: ", text));
            }
            Ok(())
        },
    )?;
    figures.insert(
        "samples".into(),
        taken.context("no comment says how many samples were taken")?,
    );
    Ok(())
}

/// Adds `delivered` from `time.json`: the calls that it counts.
pub fn timed_calls(dir: &Path, figures: &mut Figures) -> Result<()> {
    let time: serde_json::Value = serde_json::from_slice(&fs::read(dir.join("time.json"))?)?;
    let marks = time["marks"].as_array().context("no marks")?;
    figures.insert(
        "delivered".into(),
        marks.iter().filter_map(|mark| mark["calls"].as_f64()).sum(),
    );
    Ok(())
}

/// Adds `delivered` (slices), `lost` (events) and `file_bytes` from `run.trace`.
pub fn traced_calls(dir: &Path, figures: &mut Figures) -> Result<()> {
    let file = File::open(dir.join("run.trace"))?;
    figures.insert("file_bytes".into(), file.metadata()?.len() as f64);
    let mut trace = Trace::default();
    each_field(BufReader::new(file), &mut |field| match field {
        Field::Bytes(_, packet) => trace.read_packet(packet),
        Field::Number(..) => Ok(()),
    })?;
    figures.insert("delivered".into(), trace.calls as f64);
    figures.insert("lost".into(), trace.lost as f64);
    Ok(())
}

/// Adds `profiles`: how many pprof files there are.
pub fn profiles(dir: &Path, figures: &mut Figures) -> Result<()> {
    let names = fs::read_dir(dir)?.flatten().map(|entry| entry.file_name());
    let profiles = names.filter(|name| name.to_string_lossy().contains(".pprof"));
    figures.insert("profiles".into(), profiles.count() as f64);
    Ok(())
}

/// The calls in a Perfetto trace, and the highest reading of its counter of lost events.
#[derive(Default)]
struct Trace {
    calls: u64,
    lost: u64,
    lost_track: Option<u64>,
}

impl Trace {
    fn read_packet(&mut self, packet: &[u8]) -> Result<()> {
        const TRACK_EVENT: u64 = 11;
        const TRACK_DESCRIPTOR: u64 = 60;
        each_field(packet, &mut |field| match field {
            Field::Bytes(TRACK_EVENT, event) => self.read_event(event),
            Field::Bytes(TRACK_DESCRIPTOR, track) => self.read_track(track),
            _ => Ok(()),
        })
    }

    fn read_track(&mut self, track: &[u8]) -> Result<()> {
        const UUID: u64 = 1;
        const NAME: u64 = 2;
        let mut uuid = None;
        each_field(track, &mut |field| {
            match field {
                Field::Number(UUID, number) => uuid = Some(number),
                Field::Bytes(NAME, name) if name.eq_ignore_ascii_case(b"lost events") => {
                    self.lost_track = uuid
                }
                _ => {}
            }
            Ok(())
        })
    }

    fn read_event(&mut self, event: &[u8]) -> Result<()> {
        const ANNOTATION: u64 = 4;
        const TYPE: u64 = 9;
        const SLICE_BEGIN: u64 = 1;
        const TRACK: u64 = 11;
        const COUNTER_VALUE: u64 = 30;
        let (mut begins_call, mut track) = (false, None);
        each_field(event, &mut |field| {
            match field {
                Field::Number(TYPE, SLICE_BEGIN) => begins_call = true,
                Field::Bytes(ANNOTATION, _) => begins_call = false, // A wait, with its stack.
                Field::Number(TRACK, uuid) => track = Some(uuid),
                Field::Number(COUNTER_VALUE, lost) if track == self.lost_track => {
                    self.lost = self.lost.max(lost)
                }
                _ => {}
            }
            Ok(())
        })?;
        self.calls += u64::from(begins_call);
        Ok(())
    }
}

fn number_after(prefix: &str, text: &[u8]) -> Option<f64> {
    str::from_utf8(text)
        .ok()?
        .strip_prefix(prefix)?
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// A protobuf field: its number, and its value.
enum Field<'a> {
    Number(u64, u64),
    Bytes(u64, &'a [u8]),
}

fn each_field(mut message: impl BufRead, visit: &mut dyn FnMut(Field) -> Result<()>) -> Result<()> {
    while !message.fill_buf()?.is_empty() {
        let tag = varint(&mut message)?;
        let length = match tag & 7 {
            0 => {
                visit(Field::Number(tag >> 3, varint(&mut message)?))?;
                continue;
            }
            1 => 8,
            2 => varint(&mut message)? as usize,
            5 => 4,
            other => bail!("protobuf has no wire type {other}"),
        };
        if let Some(bytes) = message.fill_buf()?.get(..length) {
            visit(Field::Bytes(tag >> 3, bytes))?;
            message.consume(length);
        } else {
            let mut bytes = vec![0; length];
            message.read_exact(&mut bytes)?;
            visit(Field::Bytes(tag >> 3, &bytes))?;
        }
    }
    Ok(())
}

fn varint(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let mut byte = [0];
        input.read_exact(&mut byte)?;
        value |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    Ok(value)
}
