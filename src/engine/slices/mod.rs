//! Counts one table's rows by their file and by the values of some fields, alone and in pairs.
//!
//! Most cases examine every record, so those are counted once for all. A case adds only the rows in which it differs.

mod cube;

use std::ops::Range;

use cube::Cube;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::batch::Position;
use crate::column::Column;
use crate::value::{Arena, Value, key};

/// A field with more different values makes no slices.
pub const MAX_VALUES: usize = 1_000;
/// The dimension of the files. Those of the fields follow it.
pub const FILES: usize = 0;
/// The id of null in each field.
const NULL: u32 = 0;

/// Which rows a cube counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Counted {
    Records,
    /// The rows of a case that selects its own. For any other case, the records that only the baseline has.
    Reached {
        case: usize,
    },
    Skipped {
        case: usize,
        expectation: usize,
    },
    Broken {
        case: usize,
        expectation: usize,
    },
}

#[derive(Serialize, Deserialize)]
pub struct SliceCounts {
    /// A file's id is its index among these. Rows from any other file share the id after the last.
    splits: Range<usize>,
    /// The key text of each id but null's, for each field. `None` once there are too many.
    values: Vec<Option<IndexSet<String, RandomState>>>,
    #[serde(with = "indexmap::map::serde_seq")]
    cubes: IndexMap<Counted, Cube, RandomState>,
}

impl SliceCounts {
    pub fn new(splits: Range<usize>, fields: usize) -> SliceCounts {
        SliceCounts { splits, values: vec![Some(IndexSet::default()); fields], cubes: IndexMap::default() }
    }

    /// How many ids a dimension has, unless that is too many.
    pub fn size(&self, dimension: usize) -> Option<usize> {
        if dimension == FILES {
            return Some(self.splits.len() + 1);
        }
        Some(self.values[dimension - 1].as_ref()?.len() + 1)
    }

    /// Whether the dimension is counted in pairs with the others. Memory grows with the square of all their ids.
    pub fn is_paired(&self, dimension: usize) -> bool {
        let most = if self.values.len() <= 8 { 256 } else { 64 };
        let is_lone_file = dimension == FILES && self.splits.len() == 1;
        !is_lone_file && self.size(dimension).is_some_and(|size| size - 1 <= most)
    }

    pub fn value<'a>(&'a self, dimension: usize, id: usize, arena: &'a Arena) -> Value<'a> {
        let text = self.values[dimension - 1].as_ref().and_then(|texts| texts.get_index(id.checked_sub(1)?));
        text.map_or(Value::Null, |text| key::label(Value::Text(text), arena))
    }

    pub fn single(&self, counted: Counted, dimension: usize, id: usize) -> u64 {
        self.cubes.get(&counted).map_or(0, |cube| cube.single(dimension, id))
    }

    /// The dimensions are in order.
    pub fn pair(&self, counted: Counted, dimensions: [usize; 2], ids: [usize; 2]) -> u64 {
        self.cubes.get(&counted).map_or(0, |cube| cube.pair(dimensions, ids))
    }

    fn file_id(&self, file: u32) -> u32 {
        let file = file as usize;
        (if self.splits.contains(&file) { file - self.splits.start } else { self.splits.len() }) as u32
    }

    /// Counts rows of a table that has no fields to slice by.
    pub fn add_to_file(&mut self, counted: Counted, file: u32, rows: u64) {
        let id = self.file_id(file);
        self.cubes.entry(counted).or_default().add_single(FILES, id as usize, rows);
    }

    /// Counts rows, with a column for each field.
    pub fn add<'a>(&mut self, counted: Counted, positions: &[Position], fields: &[Column<'a>], arena: &'a Arena) {
        if fields.is_empty() {
            for run in positions.chunk_by(|one, next| one.file == next.file) {
                self.add_to_file(counted, run[0].file, run.len() as u64);
            }
            return;
        }
        let files = arena.alloc_slice_fill_iter(positions.iter().map(|position| self.file_id(position.file)));
        let mut ids: Vec<Option<&[u32]>> = vec![Some(files)];
        for (values, column) in self.values.iter_mut().zip(fields) {
            let of_rows = values.as_mut().and_then(|texts| ids_of(*column, positions.len(), texts, arena));
            values.take_if(|_| of_rows.is_none());
            ids.push(of_rows);
        }
        let paired = self.paired();
        self.cubes.entry(counted).or_default().add(&ids, &paired);
    }

    /// Each dimension that is counted in pairs, with its size.
    fn paired(&self) -> Vec<(usize, usize)> {
        let dimensions = (0..=self.values.len()).filter(|dimension| self.is_paired(*dimension));
        dimensions.filter_map(|dimension| Some((dimension, self.size(dimension)?))).collect()
    }

    pub fn merge(&mut self, other: SliceCounts) {
        // For each dimension, our id for each of theirs.
        let mut ids = vec![Some(Vec::from_iter(0..=self.splits.len()))];
        for (own, theirs) in self.values.iter_mut().zip(other.values) {
            let renumbered = own.as_mut().zip(theirs).and_then(|(own, theirs)| {
                let of_texts = theirs.iter().map(|text| id_of(Some(text), own).map(|id| id as usize));
                [Some(NULL as usize)].into_iter().chain(of_texts).collect()
            });
            own.take_if(|_| renumbered.is_none());
            ids.push(renumbered);
        }
        let paired = self.paired();
        for (counted, cube) in other.cubes {
            self.cubes.entry(counted).or_default().merge(&cube, &ids, &paired);
        }
    }
}

/// `None` if the text is one too many.
#[inline]
fn id_of(text: Option<&str>, texts: &mut IndexSet<String, RandomState>) -> Option<u32> {
    let Some(text) = text else { return Some(NULL) };
    let index = texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.to_owned()).0);
    (index < MAX_VALUES).then_some(index as u32 + 1)
}

fn ids_of<'a>(
    column: Column<'a>,
    rows: usize,
    texts: &mut IndexSet<String, RandomState>,
    arena: &'a Arena,
) -> Option<&'a [u32]> {
    let ids = arena.alloc_slice_fill_copy(rows, NULL);
    if let Column::Dictionary(dictionary) = column {
        // An entry that no row has is no value of the field.
        let known = arena.alloc_slice_fill_copy(dictionary.entries.len(), None);
        for (id, entry) in ids.iter_mut().zip(dictionary.keys) {
            let entry = *entry as usize;
            if known[entry].is_none() {
                known[entry] = id_of(key::text(dictionary.entries[entry], arena), texts);
            }
            *id = known[entry]?;
        }
    } else {
        let values = column.values(arena);
        for (row, id) in ids.iter_mut().enumerate() {
            *id = id_of(key::text(values.get(row), arena), texts)?;
        }
    }
    Some(ids)
}
