//! A table of files that have passed the gate, and that are held against their pins as they are read.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Split, Table};
use crate::artifact::{Artifact, DataFile, Layout, pin};
use crate::batch::Header;
use crate::digest::{FileDigest, Hash};
use crate::error::{Code, Result};
use crate::read::{self, Family, FileReader, Overlay, ReadOptions, Reader, Scratch, Seekable, Sink, Totals};
use crate::store::{Location, Stamp};

pub struct FileTable {
    locations: Vec<Location>,
    files: Vec<ListedFile>,
    splits: Vec<Split>,
    /// The folders that the files were picked from, and how.
    folders: Vec<Artifact>,
    layout: Layout,
}

pub struct ListedFile {
    pub data: DataFile,
    /// Each pin that lists it, and the digest there.
    pub pinned: Vec<(Location, FileDigest)>,
}

impl FileTable {
    pub fn new(
        locations: Vec<Location>,
        files: Vec<ListedFile>,
        folders: Vec<Artifact>,
        layout: &Layout,
        options: &ReadOptions,
    ) -> FileTable {
        let splits = files.iter().map(|file| split_of(&file.data, options.family(&file.data))).collect();
        FileTable { locations, files, splits, folders, layout: layout.clone() }
    }
}

pub(super) fn split_of(file: &DataFile, family: Option<Family>) -> Split {
    let (size, version) = file.stamp.portable();
    Split {
        name: file.name.clone(),
        place: file.location.to_string(),
        size,
        version: version.to_owned(),
        family,
        partitions: file.partitions(),
        is_cheap_to_reread: !matches!(file.location, Location::Remote(_)) && family != Some(Family::Sheet),
    }
}

impl ListedFile {
    pub(super) fn open<'r>(
        &'r self,
        overlay: Option<Arc<dyn Overlay>>,
        number: u32,
        request: &'r read::Request<'r>,
    ) -> Result<Box<dyn Reader + 'r>> {
        let Some(asked_for) = request.hashes else {
            return Ok(Box::new(FileReader::open(&self.data, overlay, number, &[], request)?));
        };
        let reader = FileReader::open(&self.data, overlay, number, &self.hashes(asked_for), request)?;
        Ok(Box::new(PinnedReader { reader, file: self }))
    }

    /// The functions of its pins, and those that were asked for.
    fn hashes(&self, asked_for: &[Hash]) -> Vec<Hash> {
        let pinned = self.pinned.iter().flat_map(|(_, digest)| digest.all()).map(|(hash, _)| hash);
        let hashes: Vec<Hash> = pinned.chain(asked_for.iter().copied()).collect();
        if hashes.is_empty() { vec![Hash::Blake3] } else { hashes }
    }
}

impl Table for FileTable {
    fn locations(&self) -> Vec<String> {
        self.locations.iter().map(Location::to_string).collect()
    }

    fn splits(&self) -> &[Split] {
        &self.splits
    }

    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        self.files[index].open(None, number, request)
    }

    fn identity(&self, index: usize) -> Option<String> {
        self.files[index].data.location.identity()
    }

    /// Each file has vouched for itself when it was read. A job may since have added or replaced parts.
    fn confirm_unchanged(&self) -> Result<()> {
        let places = self.splits.iter().map(|split| split.place.as_str());
        let known: HashMap<&str, &Stamp> = places.zip(self.files.iter().map(|file| &file.data.stamp)).collect();
        for folder in &self.folders {
            for file in folder.files(&self.layout)? {
                let place = file.location.to_string();
                if known.get(place.as_str()) != Some(&&file.stamp) {
                    return Err(Code::Incomplete
                        .because(format!("{place}: it appeared or changed while its folder was being read")));
                }
            }
        }
        Ok(())
    }
}

/// Fails at the end unless the bytes are those of every pin.
struct PinnedReader<'r> {
    reader: FileReader<'r>,
    file: &'r ListedFile,
}

impl Reader for PinnedReader<'_> {
    fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        self.reader.drain(scratch, sink)
    }

    fn finish(&self) -> Result<Totals> {
        let totals = self.reader.finish()?;
        for (pin, pinned) in &self.file.pinned {
            if !totals.digest.as_ref().is_some_and(|digest| digest.confirms(pinned)) {
                return Err(pin::mismatch(
                    pin,
                    format!("{} has other bytes than were pinned", self.file.data.location),
                ));
            }
        }
        Ok(totals)
    }

    fn header(&self) -> Option<Header> {
        self.reader.header()
    }

    fn bytes_read(&self) -> u64 {
        self.reader.bytes_read()
    }

    fn seekable(&self) -> Option<Box<dyn Seekable + '_>> {
        self.reader.seekable()
    }
}
