//! Arrow IPC, as a file with a footer or as a stream.

use std::io::{BufRead, BufReader};

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, Schema};

use super::arrow::{RangeIndex, SequentialDecoder};
use super::binary::BinaryFile;
use super::{Context, bytes};
use crate::error::Result;

const MAGIC: &[u8] = b"ARROW1";
const CONTINUATION: &[u8] = &[0xff; 4];
const END_OF_STREAM: &[u8] = &[0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
/// The footer's length, and the magic.
const TRAILER: usize = 10;
/// Between the last batch and the footer lie only the end of the stream and its alignment.
const MAX_PADDING: i128 = 128;

pub fn open(context: &mut Context<'_>, file: &BinaryFile) -> Result<SequentialDecoder<'static>> {
    let content = BufReader::with_capacity(bytes::BUFFER_SIZE, file.bytes.clone());
    if file.may_start_with(MAGIC)? {
        file.require_ending(MAGIC, "its footer")?;
        let reader = file.attempt(|| FileReader::try_new(content, None))?;
        refuse_joined_files(file)?;
        return decoder(context, file, &reader.schema(), reader);
    }
    file.require_start(CONTINUATION)?;
    // The library takes the end of the bytes for the end of the stream, so it would not notice a cut between batches.
    file.require_ending(END_OF_STREAM, "its end-of-stream marker")?;
    let mut reader = file.attempt(|| StreamReader::try_new(content, None))?;
    let schema = reader.schema();
    let batches = std::iter::from_fn(move || reader.next().or_else(|| refuse_more(reader.get_mut()).err().map(Err)));
    decoder(context, file, &schema, batches)
}

fn decoder(
    context: &mut Context<'_>,
    file: &BinaryFile,
    schema: &Schema,
    mut batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> Result<SequentialDecoder<'static>> {
    let note = schema.metadata().get(RangeIndex::KEY);
    let Some(index) = note.and_then(|note| RangeIndex::noted(note, schema.fields())) else {
        return SequentialDecoder::new(context, schema.fields(), file.batches(batches), false);
    };
    let fields = index.after(schema.fields());
    let stale = "pandas' note on its index is for another number of rows; write the index as a column";
    let mut rows = 0..u64::MAX;
    let indexed = std::iter::from_fn(move || match batches.next() {
        Some(batch) => Some(batch.and_then(|batch| index.add_to(&batch, &mut rows))),
        None if index.fits(rows.start) => None,
        None => Some(Err(ArrowError::IpcError(stale.into()))),
    });
    SequentialDecoder::new(context, &fields, file.batches(indexed), false)
}

/// The last file's footer would lead to the first file's batches, and the rest would go unread.
fn refuse_joined_files(file: &BinaryFile) -> Result<()> {
    let footer_end = file.bytes.size() - TRAILER as u64;
    let trailer: [u8; TRAILER] = file.attempt(|| file.read(footer_end, TRAILER).unwrap_or_default()[..].try_into())?;
    let length = file.attempt(|| arrow_ipc::reader::read_footer_length(trailer))?;
    let footer_start = footer_end.saturating_sub(length as u64);
    let footer = file.read(footer_start, length)?;
    let footer = file.attempt(|| arrow_ipc::root_as_footer(&footer))?;

    let blocks = footer.recordBatches().into_iter().chain(footer.dictionaries()).flatten();
    let ends = blocks
        .map(|block| i128::from(block.offset()) + i128::from(block.metaDataLength()) + i128::from(block.bodyLength()));
    if ends.max().is_some_and(|end| i128::from(footer_start) - end > MAX_PADDING) {
        return Err(file.unreadable("it holds more than its footer lists; write each table to a file of its own"));
    }
    Ok(())
}

fn refuse_more(rest: &mut impl BufRead) -> Result<(), ArrowError> {
    if rest.fill_buf()?.is_empty() {
        return Ok(());
    }
    Err(ArrowError::IpcError("more follows the end of its stream; write each stream to a file of its own".into()))
}
