//! A sheet's cells, row by row, as values.

use std::io::BufReader;

use calamine::{DataRef, ExcelDateTime, XlsxCellFormulaMetadataRecord, XlsxCellReader};

use crate::error::Result;
use crate::read::binary::BinaryFile;
use crate::store::Bytes;
use crate::value::{Arena, Fault, Number, Time, TimeKind, Value};

const MILLIS_PER_DAY: f64 = 86_400_000.0;
/// The days from 1900-03-01 to 9999-12-31 in either of the two counts. Before that, spreadsheets disagree.
const DAYS: std::ops::Range<f64> = 61.0..2_958_466.0;

/// A row that has at least one value.
pub struct SheetRow<'w> {
    /// From 1, as a spreadsheet shows it.
    pub number: u32,
    /// Each value and its column, from 0.
    pub cells: Vec<(u32, DataRef<'w>)>,
}

pub struct SheetRows<'w, 'f> {
    cells: XlsxCellReader<'w, BufReader<Bytes>>,
    file: &'f BinaryFile,
    /// The row that the last cell has started.
    open: Option<SheetRow<'w>>,
    is_over: bool,
}

impl<'w, 'f> SheetRows<'w, 'f> {
    pub fn new(cells: XlsxCellReader<'w, BufReader<Bytes>>, file: &'f BinaryFile) -> Self {
        SheetRows { cells, file, open: None, is_over: false }
    }

    pub fn next_row(&mut self) -> Result<Option<SheetRow<'w>>> {
        while !self.is_over {
            let cell = self.file.attempt(|| self.cells.next_cell_with_formula_metadata())?;
            let Some(XlsxCellFormulaMetadataRecord { pos: (row, column), value, formula }) = cell else {
                self.is_over = true;
                break;
            };
            let number = row.saturating_add(1);
            if value == DataRef::Empty && formula.is_some() {
                return Err(self.file.unreadable(format!(
                    "the formula in {} has no stored value; open the workbook in a spreadsheet program, and save it",
                    cell_name(number, column)
                )));
            }
            if is_blank(&value) {
                continue;
            }
            match &mut self.open {
                Some(open) if open.number > number => return Err(self.file.unreadable("its rows are out of order")),
                Some(open) if open.number == number => open.cells.push((column, value)),
                open => {
                    if let Some(whole) = open.replace(SheetRow { number, cells: vec![(column, value)] }) {
                        return Ok(Some(whole));
                    }
                }
            }
        }
        Ok(self.open.take())
    }
}

fn is_blank(cell: &DataRef<'_>) -> bool {
    match cell {
        DataRef::Empty => true,
        DataRef::String(text) => text.is_empty(),
        DataRef::SharedString(text) => text.is_empty(),
        _ => false,
    }
}

/// Such as `AB7`.
pub fn cell_name(row: u32, column: u32) -> String {
    let mut letters = Vec::new();
    let mut rest = u64::from(column) + 1;
    while rest > 0 {
        letters.push(char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    letters.iter().rev().collect::<String>() + &row.to_string()
}

pub fn value<'a>(cell: &DataRef<'a>, arena: &'a Arena) -> Value<'a> {
    match cell {
        DataRef::Empty => Value::Blank,
        DataRef::Int(integer) => Value::integer(*integer),
        DataRef::Float(float) => Value::Number(Number::from_f64(*float)),
        DataRef::Bool(truth) => Value::Bool(*truth),
        DataRef::SharedString(text) => Value::Text(text),
        DataRef::String(text) | DataRef::DurationIso(text) => Value::Text(arena.alloc_str(text)),
        DataRef::DateTimeIso(text) => Time::parse(text).map_or_else(|| Value::Text(arena.alloc_str(text)), Value::Time),
        DataRef::DateTime(serial) => of_serial(serial, arena),
        DataRef::Error(error) => Value::Error(Fault::ErrorCell, arena.alloc_str(&error.to_string())),
    }
}

/// A number of days, which its cell shows as a duration, a time of day, a date or a timestamp.
fn of_serial<'a>(serial: &ExcelDateTime, arena: &'a Arena) -> Value<'a> {
    let days = serial.as_f64();
    let millis = (days * MILLIS_PER_DAY).round();
    if serial.is_duration() {
        return Value::Number(Number::from_f64(millis / 1_000.0));
    }
    if (0.0..MILLIS_PER_DAY).contains(&millis) {
        let clock = jiff::civil::Time::midnight().wrapping_add(jiff::SignedDuration::from_millis(millis as i64));
        return Value::Text(arena.alloc_str(&clock.to_string()));
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let written = format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}");
    match Time::parse(&written).filter(|_| DAYS.contains(&days)) {
        Some(mut time) => {
            time.kind = if millis % MILLIS_PER_DAY == 0.0 { TimeKind::Date } else { TimeKind::NoZone };
            Value::Time(time)
        }
        None => Value::Error(Fault::OutOfRange, arena.alloc_str(&days.to_string())),
    }
}
