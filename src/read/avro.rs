//! Avro's container files: a header, and then blocks of records that each end in the header's marker.
//!
//! The library is given one block at a time. On a whole file, it would pass over a last block that is cut short, and it
//! would never return from a damaged block that has bytes left over.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};

use arrow_array::RecordBatch;
use arrow_avro::reader::ReaderBuilder;

use super::arrow::SequentialDecoder;
use super::binary::BinaryFile;
use super::{Context, bytes};
use crate::error::Result;
use crate::store::Bytes;

const MAGIC: &[u8] = b"Obj\x01";
const MARKER_SIZE: u64 = 16;
const MAX_BLOCK_RECORDS: u64 = 1 << 24;

pub fn open(context: &mut Context<'_>, file: &BinaryFile) -> Result<SequentialDecoder<'static>> {
    file.require_start(MAGIC)?;
    let mut content = BufReader::with_capacity(bytes::BUFFER_SIZE, file.bytes.clone());
    let opened = file.attempt(|| ReaderBuilder::new().build(&mut content).map(|reader| reader.schema()));
    let header_size = content.stream_position().map_err(|cause| file.unreadable(cause))?;
    let schema = match opened {
        Err(_) if header_size == file.bytes.size() => return Err(file.cut_before("the end of its header")),
        opened => opened?,
    };
    let header = file.read(0, header_size as usize)?;
    let mut blocks = Blocks { file: file.clone(), header, content };
    let batches = std::iter::from_fn(move || blocks.next_batch().transpose());
    SequentialDecoder::new(context, schema.fields(), Box::new(batches), false)
}

struct Blocks {
    file: BinaryFile,
    header: Vec<u8>,
    content: BufReader<Bytes>,
}

impl Blocks {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            let (records, block) = match self.next_block() {
                Ok(Some(found)) => found,
                Ok(None) => return Ok(None),
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                    return Err(self.file.cut_before("the end of a block"));
                }
                Err(cause) => return Err(self.file.unreadable(cause)),
            };
            if records == 0 {
                continue;
            }
            let builder = ReaderBuilder::new().with_batch_size(records);
            let batch = self.file.attempt(|| builder.build(self.header.chain(&block[..]))?.next().transpose())?;
            let whole = batch.filter(|batch| batch.num_rows() == records);
            return whole.map(Some).ok_or_else(|| self.file.unreadable("a block has fewer records than it states"));
        }
    }

    /// The number of its records, and all of its bytes.
    fn next_block(&mut self) -> io::Result<Option<(usize, Vec<u8>)>> {
        if self.content.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut block = Vec::new();
        let records = self.read_count(&mut block)?;
        let size = self.read_count(&mut block)? + MARKER_SIZE;
        if records > MAX_BLOCK_RECORDS {
            return Err(io::Error::other("a block states more records than the limit of 16,777,216"));
        }
        let read = self.content.by_ref().take(size).read_to_end(&mut block)?;
        if (read as u64) < size {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(Some((records as usize, block)))
    }

    /// Reads a zigzag varint that is not negative, and adds its bytes to `block`.
    fn read_count(&mut self, block: &mut Vec<u8>) -> io::Result<u64> {
        let mut zigzag = 0;
        for shift in (0..63).step_by(7) {
            let mut byte = [0];
            self.content.read_exact(&mut byte)?;
            block.extend(byte);
            zigzag |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 && zigzag % 2 == 0 {
                return Ok(zigzag / 2);
            }
        }
        Err(io::Error::other("the size of a block is damaged"))
    }
}
