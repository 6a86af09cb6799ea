//! Arrow IPC, as a file with a footer or as a stream.

use std::io::{BufRead, BufReader};

use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;

use super::arrow::SequentialDecoder;
use super::binary::BinaryFile;
use super::{Context, bytes};
use crate::error::Result;

const MAGIC: &[u8] = b"ARROW1";
const CONTINUATION: &[u8] = &[0xff; 4];
const END_OF_STREAM: &[u8] = &[0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

pub fn open(context: &mut Context<'_>, file: &BinaryFile) -> Result<SequentialDecoder<'static>> {
    let content = BufReader::with_capacity(bytes::BUFFER_SIZE, file.bytes.clone());
    if file.may_start_with(MAGIC)? {
        file.require_ending(MAGIC, "its footer")?;
        let reader = file.attempt(|| FileReader::try_new(content, None))?;
        return SequentialDecoder::new(context, reader.schema().fields(), file.batches(reader), false);
    }
    file.require_start(CONTINUATION)?;
    // The library takes the end of the bytes for the end of the stream, so it would not notice a cut between batches.
    file.require_ending(END_OF_STREAM, "its end-of-stream marker")?;
    let mut reader = file.attempt(|| StreamReader::try_new(content, None))?;
    let schema = reader.schema();
    let batches = std::iter::from_fn(move || reader.next().or_else(|| refuse_more(reader.get_mut()).err().map(Err)));
    SequentialDecoder::new(context, schema.fields(), file.batches(batches), false)
}

fn refuse_more(rest: &mut impl BufRead) -> Result<(), ArrowError> {
    if rest.fill_buf()?.is_empty() {
        return Ok(());
    }
    Err(ArrowError::IpcError("more follows the end of its stream; write each stream to a file of its own".into()))
}
