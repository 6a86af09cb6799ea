//! A compact byte form of values, for rows that outlive their batch.
//!
//! Only this program writes these bytes, so reading them does not expect damage.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Arena, Fixed, Number, Time, TimeKind, Value};

const MISSING: u8 = 0;
const NULL: u8 = 1;
const BLANK: u8 = 2;
const FALSE: u8 = 3;
const TRUE: u8 = 4;
const ERROR: u8 = 5;
const TEXT: u8 = 6;
const CELL: u8 = 7;
const PACKED: u8 = 8;
const LIST: u8 = 9;
const OBJECT: u8 = 10;
const SET: u8 = 11;
const BIG: u8 = 12;
const WIDE: u8 = 13;
const TIME: u8 = 14;
const VERBATIM: u8 = 15;
const FLOAT: u8 = 16;
/// Lists of floats, as their bytes.
pub const SINGLES: u8 = 17;
pub const DOUBLES: u8 = 18;
/// Plus the mantissa's length in bytes, from 1 to 8.
const SMALL: u8 = 19;

const TIME_KINDS: [TimeKind; 3] = [TimeKind::Date, TimeKind::NoZone, TimeKind::Zoned];
const INTACT: &str = "packed rows are intact";

#[inline(always)]
pub fn write_size(mut size: u64, out: &mut Vec<u8>) {
    while size >= 0x80 {
        out.push(size as u8 | 0x80);
        size >>= 7;
    }
    out.push(size as u8);
}

#[inline(always)]
pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_size(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// The same as `write_bytes`, for bytes that `write` has yet to make. It is fastest if they are about as many as `guess`.
#[inline(always)]
pub fn write_sized(out: &mut Vec<u8>, guess: usize, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    let room = if guess < 0x80 { 1 } else { 2 };
    out.extend_from_slice(&[0; 2]);
    out.truncate(start + room);
    write(out);
    match out.len() - start - room {
        size @ ..0x80 if room == 1 => out[start] = size as u8,
        size @ ..0x4000 if room == 2 => out[start..start + 2].copy_from_slice(&[size as u8 | 0x80, (size >> 7) as u8]),
        size => widen_size(out, start..start + room, size),
    }
}

#[inline(never)]
fn widen_size(out: &mut Vec<u8>, room: Range<usize>, size: usize) {
    let mut written = Vec::new();
    write_size(size as u64, &mut written);
    out.splice(room, written);
}

#[inline(always)]
fn write_tagged(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.reserve(bytes.len() + 2);
    match u8::try_from(bytes.len()) {
        Ok(length @ ..0x80) => out.extend_from_slice(&[tag, length]),
        _ => write_head(tag, bytes.len(), out),
    }
    out.extend_from_slice(bytes);
}

#[inline(always)]
pub fn write_value(value: &Value<'_>, out: &mut Vec<u8>) {
    match *value {
        Value::Packed(bytes) => write_tagged(PACKED, bytes, out),
        Value::Text(text) => write_tagged(TEXT, text.as_bytes(), out),
        Value::Cell(text) => write_tagged(CELL, text.as_bytes(), out),
        Value::Number(Number::Small { mantissa, scale: scale @ -128..=127 }) => {
            let folded = ((mantissa << 1) ^ (mantissa >> 63)) as u64;
            let unused = (folded | 1).leading_zeros() as usize / 8;
            let mut bytes = [SMALL + 8 - unused as u8, scale as u8, 0, 0, 0, 0, 0, 0, 0, 0];
            bytes[2..].copy_from_slice(&folded.to_le_bytes());
            out.extend_from_slice(&bytes);
            out.truncate(out.len() - unused);
        }
        Value::Missing => out.push(MISSING),
        Value::Null => out.push(NULL),
        Value::Blank => out.push(BLANK),
        _ => write_rarer_value(*value, out),
    }
}

/// Packs a float as it is. It becomes a decimal only if it is unpacked as a value.
#[inline(always)]
pub fn write_float(float: f64, out: &mut Vec<u8>) {
    let mut bytes = [FLOAT; 9];
    bytes[1..].copy_from_slice(&float.to_le_bytes());
    out.extend_from_slice(&bytes);
}

/// Packs a list of floats as they are. `tag` says their precision.
pub fn write_floats<const N: usize>(tag: u8, floats: impl ExactSizeIterator<Item = [u8; N]>, out: &mut Vec<u8>) {
    write_head(tag, floats.len() * N, out);
    let start = out.len();
    out.resize(start + floats.len() * N, 0);
    for (place, float) in out[start..].as_chunks_mut().0.iter_mut().zip(floats) {
        *place = float;
    }
}

fn write_rarer_value(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Bool(truth) => out.push(if truth { TRUE } else { FALSE }),
        Value::Verbatim(text) => write_tagged(VERBATIM, text.as_bytes(), out),
        Value::Error(fault, written) => {
            write_tagged(ERROR, &postcard::to_stdvec(&fault).expect(INTACT), out);
            write_bytes(written.as_bytes(), out);
        }
        Value::Time(time) => {
            out.extend([TIME, time.kind as u8]);
            out.extend(time.nanos().to_le_bytes());
        }
        Value::Number(Number::Big(text)) => write_tagged(BIG, text.as_bytes(), out),
        Value::Number(number) => match number.fixed() {
            Some(fixed) => {
                out.push(WIDE);
                out.extend(fixed.mantissa.to_le_bytes());
                out.extend(fixed.scale.to_le_bytes());
            }
            None => write_tagged(BIG, number.to_string().as_bytes(), out),
        },
        Value::List(items) | Value::Set(items) => {
            write_head(if matches!(value, Value::Set(_)) { SET } else { LIST }, items.len(), out);
            items.iter().for_each(|item| write_value(item, out));
        }
        Value::Object(members) => {
            write_head(OBJECT, members.len(), out);
            for (name, member) in members {
                write_bytes(name.as_bytes(), out);
                write_value(member, out);
            }
        }
        Value::Text(_) | Value::Cell(_) | Value::Missing | Value::Null | Value::Blank | Value::Packed(_) => {
            write_value(&value, out)
        }
    }
}

fn write_head(tag: u8, count: usize, out: &mut Vec<u8>) {
    out.push(tag);
    write_size(count as u64, out);
}

/// The full check of a short text is most of what it costs to unpack it.
/// Sparing ASCII that makes joins and sorts 4 to 6% faster.
#[inline(always)]
#[allow(unsafe_code)]
fn as_text(bytes: &[u8]) -> &str {
    if bytes.is_ascii() {
        // SAFETY: ASCII is valid UTF-8.
        return unsafe { std::str::from_utf8_unchecked(bytes) };
    }
    simdutf8::basic::from_utf8(bytes).expect(INTACT)
}

/// Reads packed bytes from the front.
#[derive(Clone, Copy)]
pub struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    #[inline(always)]
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest;
        taken
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        self.take(N).try_into().expect(INTACT)
    }

    #[inline(always)]
    pub fn size(&mut self) -> u64 {
        let mut size = 0;
        let mut shift = 0;
        loop {
            let [byte] = self.array();
            size |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return size;
            }
            shift += 7;
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> &'a [u8] {
        let count = self.size();
        self.take(count as usize)
    }

    /// All that is left, as one `bytes` after another.
    #[inline(always)]
    pub fn each_bytes(mut self) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || (!self.0.is_empty()).then(|| self.bytes()))
    }

    #[inline(always)]
    pub fn text(&mut self) -> &'a str {
        as_text(self.bytes())
    }

    #[inline(always)]
    pub fn value(&mut self, arena: &'a Arena) -> Value<'a> {
        let mut value = Value::Missing;
        self.value_into(&mut value, arena);
        value
    }

    /// Writes the value where it will stay, which spares hot loops a copy that stalls the processor.
    #[inline(always)]
    pub fn value_into(&mut self, place: &mut Value<'a>, arena: &'a Arena) {
        match self.array() {
            [TEXT] => *place = Value::Text(self.text()),
            [CELL] => *place = Value::Cell(self.text()),
            [PACKED] => *place = Value::Packed(self.bytes()),
            [tag] if tag > SMALL => {
                let [scale] = self.array();
                let folded = self.little_endian(usize::from(tag - SMALL));
                let mantissa = (folded >> 1) as i64 ^ -((folded & 1) as i64);
                *place = Value::Number(Number::Small { mantissa, scale: (scale as i8).into() });
            }
            [tag] => *place = self.rarer_value(tag, arena),
        }
    }

    /// Takes the next value, if `write_float` wrote it.
    #[inline(always)]
    pub fn float(&mut self) -> Option<f64> {
        let ([FLOAT, bytes @ ..], rest) = self.0.split_first_chunk::<9>()? else { return None };
        self.0 = rest;
        Some(f64::from_le_bytes(*bytes))
    }

    /// Takes the next value, which `write_floats` wrote with floats of `N` bytes.
    pub fn floats<const N: usize>(&mut self) -> &'a [[u8; N]] {
        self.take(1);
        self.bytes().as_chunks().0
    }

    /// Passes over a value without building it, if it is a text or a small number.
    #[inline(always)]
    pub fn skip_value(&mut self, arena: &'a Arena) {
        match self.array() {
            [TEXT | CELL | PACKED] => _ = self.bytes(),
            [tag] if tag > SMALL => _ = self.take(1 + usize::from(tag - SMALL)),
            [tag] => _ = self.rarer_value(tag, arena),
        }
    }

    #[inline(always)]
    fn little_endian(&mut self, length: usize) -> u64 {
        let word = self.0.first_chunk().map(|word| u64::from_le_bytes(*word) & (u64::MAX >> (64 - 8 * length)));
        let bytes = self.take(length);
        word.unwrap_or_else(|| bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)))
    }

    fn rarer_value(&mut self, tag: u8, arena: &'a Arena) -> Value<'a> {
        match tag {
            NULL => Value::Null,
            BLANK => Value::Blank,
            FLOAT => Value::Number(Number::from_f64(f64::from_le_bytes(self.array()))),
            VERBATIM => Value::Verbatim(self.text()),
            FALSE | TRUE => Value::Bool(tag == TRUE),
            ERROR => Value::Error(postcard::from_bytes(self.bytes()).expect(INTACT), self.text()),
            BIG => {
                let text = self.text();
                Value::Number(Number::from_cell(text).unwrap_or(Number::Big(text)))
            }
            WIDE => {
                let mantissa = i128::from_le_bytes(self.array());
                let scale = i32::from_le_bytes(self.array());
                Value::Number(Number::from_fixed(Fixed { mantissa, scale }, arena))
            }
            TIME => {
                let [kind] = self.array();
                let time = Time::from_nanos(i128::from_le_bytes(self.array()), TIME_KINDS[usize::from(kind)]);
                Value::Time(time.expect(INTACT))
            }
            LIST | SET => {
                let items = arena.alloc_slice_fill_with(self.size() as usize, |_| Value::Missing);
                items.iter_mut().for_each(|item| self.value_into(item, arena));
                if tag == SET { Value::Set(items) } else { Value::List(items) }
            }
            SINGLES => {
                let floats = self.bytes().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
                Value::List(arena.alloc_slice_fill_iter(floats.map(|float| Value::Number(Number::from_f32(float)))))
            }
            DOUBLES => {
                let floats = self.bytes().as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes));
                Value::List(arena.alloc_slice_fill_iter(floats.map(|float| Value::Number(Number::from_f64(float)))))
            }
            OBJECT => {
                Value::Object(arena.alloc_slice_fill_with(self.size() as usize, |_| (self.text(), self.value(arena))))
            }
            _ => Value::Missing,
        }
    }
}

/// A value that borrows nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Owned(Vec<u8>);

impl Owned {
    pub fn new(value: Value<'_>) -> Owned {
        let mut bytes = Vec::new();
        write_value(&value, &mut bytes);
        Owned(bytes)
    }

    #[inline]
    pub fn get<'a>(&'a self, arena: &'a Arena) -> Value<'a> {
        Unpacker(&self.0).value(arena)
    }

    /// The value, borrowing only from the arena.
    pub fn copy_to<'a>(&self, arena: &'a Arena) -> Value<'a> {
        Unpacker(arena.alloc_slice_copy(&self.0)).value(arena)
    }
}
