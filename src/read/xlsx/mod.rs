//! One sheet of an Excel workbook. One thread reads it, since its XML can only be read in order.

mod cells;
mod columns;

use std::collections::VecDeque;
use std::io::BufReader;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use calamine::{DataType, Reader, SheetType, Xlsx, XlsxError};
use cells::{SheetRow, SheetRows};
use columns::Columns;

use super::arrow::{self, BATCH_ROWS};
use super::binary::BinaryFile;
use super::{Context, Rows, Scratch, Sink};
use crate::batch::Header;
use crate::column::{Column, Nulls, Structs};
use crate::error::{Code, Result};
use crate::store::Bytes;
use crate::sync::lock;
use crate::value::{Arena, Time, TimeKind, Value, spelling};

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// How the old binary format starts, and a workbook with a password too.
const COMPOUND_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
/// The last row that a sheet can have.
const MAX_ROW: u32 = 1 << 20;

type Workbook = Xlsx<BufReader<Bytes>>;

pub struct SheetReader {
    file: BinaryFile,
    /// The thread that reads it takes it.
    workbook: Mutex<Option<Workbook>>,
    sheet: String,
    columns: Columns,
    /// For each column, whether it has held a timestamp.
    has_clock: Vec<AtomicBool>,
    records: AtomicU64,
}

impl SheetReader {
    pub fn open(context: &mut Context<'_>, file: &BinaryFile) -> Result<SheetReader> {
        if file.bytes.size() > 0 && file.may_start_with(COMPOUND_MAGIC)? {
            return Err(file.unreadable("it has a password or the old .xls format; save it as .xlsx with no password"));
        }
        file.require_start(ZIP_MAGIC)?;
        let mut workbook = match file.guarded(|| Workbook::new(BufReader::new(file.bytes.clone())))? {
            Ok(workbook) => workbook,
            Err(XlsxError::Zip(_)) => return Err(file.cut_before("its table of contents, or that is damaged")),
            Err(cause) => return Err(file.unreadable(cause)),
        };
        let sheet = choose_sheet(context, &workbook)?;
        let columns = Columns::find(context, &mut rows_of(&mut workbook, &sheet, file)?)?;
        let reader = SheetReader {
            file: file.clone(),
            workbook: Mutex::new(Some(workbook)),
            sheet,
            has_clock: columns.names.iter().map(|_| AtomicBool::new(false)).collect(),
            columns,
            records: AtomicU64::new(0),
        };
        context.watch_partitions(reader.header().as_ref());
        Ok(reader)
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let Some(mut workbook) = lock(&self.workbook).take() else { return Ok(()) };
        let options = context.request.options;
        let mut rows = rows_of(&mut workbook, &self.sheet, &self.file)?;
        let mut footer = VecDeque::new();
        let mut first_record = None;
        let mut batch = Vec::new();
        let mut last_number = self.columns.header_row;
        while let Some(row) = rows.next_row()? {
            if row.number > MAX_ROW {
                return Err(self.file.unreadable("a row lies past the end of a sheet"));
            }
            if row.number <= self.columns.header_row {
                continue;
            }
            first_record.get_or_insert_with(|| RowStart::of(&row));
            footer.push_back(row);
            let is_past_footer = footer.len() as u64 > options.skip_footer;
            let Some(row) = footer.pop_front_if(|_| is_past_footer) else { continue };

            // An empty row between others is a record of nulls, as it is once the sheet is saved as CSV.
            let gap = if options.cells.skips_empty_rows { 0..0 } else { last_number + 1..row.number };
            last_number = row.number;
            for row in gap.map(|number| SheetRow { number, cells: Vec::new() }).chain([row]) {
                batch.push(row);
                if batch.len() == BATCH_ROWS && !self.deliver(context, &mut batch, &mut scratch.arena, sink)? {
                    return Ok(());
                }
            }
        }
        if let Some((row, first_record)) = footer.front().zip(first_record)
            && could_be_record(row, first_record)
        {
            let cause = "`input.skip_footer` would leave out this row, which looks like a record; lower that setting";
            return Err(context.error(Code::Incomplete, row.number.into(), cause));
        }
        if !batch.is_empty() {
            self.deliver(context, &mut batch, &mut scratch.arena, sink)?;
        }
        Ok(())
    }

    /// Empties `batch`, and says whether the sink wants more.
    fn deliver(
        &self,
        context: &Context<'_>,
        batch: &mut Vec<SheetRow<'_>>,
        arena: &mut Arena,
        sink: &mut Sink<'_>,
    ) -> Result<bool> {
        arena.reset();
        let batch = std::mem::take(batch);
        let records = self.records_of(context, &batch, arena)?;
        let request = context.widened_request();
        let mut rows = Rows::new(&request, batch.len(), arena);
        for path in request.projection.paths() {
            let column =
                if path.0.is_empty() { Column::Structs(records) } else { records.member(&path.column_name(), arena) };
            rows.columns.push(column);
        }
        rows.empty_rows = batch.iter().filter(|row| row.cells.is_empty()).count() as u64;

        let before = self.records.fetch_add(batch.len() as u64, Ordering::Relaxed);
        let mut rows = arrow::placed(context, rows, (before + 1..).take(batch.len()))?;
        for (position, row) in rows.positions.iter_mut().zip(&batch) {
            position.line = row.number.into();
        }
        sink(&rows)
    }

    fn records_of<'a>(
        &'a self,
        context: &Context<'_>,
        batch: &[SheetRow<'a>],
        arena: &'a Arena,
    ) -> Result<&'a Structs<'a>> {
        let rules = &context.request.options.cells;
        let names = &self.columns.names;
        let readers: Vec<_> = names.iter().map(|name| rules.for_column(name)).collect();
        let mut columns: Vec<_> =
            names.iter().map(|_| arena.alloc_slice_fill_copy(batch.len(), Value::Blank)).collect();
        for (at, row) in batch.iter().enumerate() {
            for (column, cell) in &row.cells {
                let index = self.columns.index_of(context, row.number, *column)?;
                columns[index][at] = match cells::value(cell, arena) {
                    Value::Error(_, written) if rules.nulls.iter().any(|word| word == written) => Value::Blank,
                    value => readers[index].read_value(value, arena),
                };
            }
        }
        for (values, has_clock) in columns.iter_mut().zip(&self.has_clock) {
            tell_midnights_from_dates(values, has_clock);
        }
        let members = names.iter().zip(columns).map(|(name, values)| (name.as_str(), Column::new(values)));
        Ok(arena.alloc(Structs {
            members: arena.alloc_slice_fill_iter(members),
            rows: batch.len(),
            nulls: Nulls::NONE,
        }))
    }

    pub fn header(&self) -> Option<Header> {
        let mut header = Header::default();
        self.columns.names.iter().for_each(|name| header.add_untyped(name));
        Some(header).filter(|header| !header.columns.is_empty())
    }

    pub fn records(&self) -> u64 {
        self.records.load(Ordering::Relaxed)
    }
}

/// The library does not say whether a cell shows its clock, so the other cells of its column decide.
fn tell_midnights_from_dates(values: &mut [Value<'_>], has_clock: &AtomicBool) {
    if values.iter().any(|value| matches!(value, Value::Time(time) if time.kind == TimeKind::NoZone)) {
        has_clock.store(true, Ordering::Relaxed);
    }
    if !has_clock.load(Ordering::Relaxed) {
        return;
    }
    for value in values {
        if let Value::Time(Time { kind: kind @ TimeKind::Date, .. }) = value {
            *kind = TimeKind::NoZone;
        }
    }
}

/// Where a row's first value is, and whether that is text.
#[derive(Clone, Copy, PartialEq, Eq)]
struct RowStart {
    column: u32,
    is_text: bool,
}

impl RowStart {
    fn of(row: &SheetRow<'_>) -> RowStart {
        let (column, cell) = &row.cells[0];
        RowStart { column: *column, is_text: cell.is_string() }
    }
}

/// A footer starts otherwise than the records do, or says that it is a total, or is a lone remark.
fn could_be_record(row: &SheetRow<'_>, first_record: RowStart) -> bool {
    let mut texts = row.cells.iter().filter_map(|(_, cell)| cell.get_string());
    let is_total = texts.any(|text| text.split([' ', ':']).any(spelling::is_total_word));
    let is_remark = matches!(&row.cells[..], [(_, only)] if only.get_string().is_some_and(|text| text.contains(' ')));
    RowStart::of(row) == first_record && !is_total && !is_remark
}

fn rows_of<'w, 'f>(workbook: &'w mut Workbook, sheet: &str, file: &'f BinaryFile) -> Result<SheetRows<'w, 'f>> {
    Ok(SheetRows::new(file.attempt(move || workbook.worksheet_cells_reader(sheet))?, file))
}

fn choose_sheet(context: &Context<'_>, workbook: &Workbook) -> Result<String> {
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<&str> = sheets.map(|sheet| sheet.name.as_str()).collect();
    let cause = match (&context.request.options.sheet, &names[..]) {
        (None, [only]) => return Ok((*only).to_owned()),
        (_, []) => "it has no sheet of cells".to_owned(),
        (None, [first, ..]) => format!("it has the sheets {names:?}; name one, as in `input.sheet: {first:?}`"),
        // A workbook cannot have two sheets whose names differ only in letter case.
        (Some(wanted), _) => match names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase()) {
            Some(name) => return Ok((*name).to_owned()),
            None => format!("it has no sheet {wanted:?}; set `input.sheet` to one of {names:?}"),
        },
    };
    Err(context.error(Code::Unreadable, 0, cause))
}
