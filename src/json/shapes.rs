//! What earlier objects looked like.
//!
//! The records of one job repeat their names in the same order. So each member remembers which
//! member came next, and the bytes that led to that one's value (`,"score":`). The parser compares
//! those bytes in one go, and reads a name letter by letter only when they differ.

use std::cell::Cell;

use foldhash::HashMap;

use crate::batch::Use;

/// Objects that are used as maps have no end of names, so only this many are remembered.
const MAX_MEMBERS: usize = 4_096;
const MAX_LEAD: usize = 64;

/// A member in one place of the record's tree. It also stands for the objects in its value.
#[derive(Default)]
pub struct Member {
    pub name: Box<str>,
    /// What the projection asks of this member.
    pub wanted: Use,
    /// How the last object in this one's value began.
    pub first: Guess,
    /// What came after this one's value.
    pub next: Guess,
    /// The last object that had this member, which reveals a repeated name.
    pub last_object: Cell<u64>,
    children: HashMap<Box<str>, usize>,
}

/// A member, and the bytes that led to its value.
pub struct Guess {
    pub shape: usize,
    length: usize,
    words: [LeadWord; MAX_LEAD / 8],
}

/// Eight bytes of a lead.
#[derive(Clone, Copy)]
struct LeadWord {
    bytes: u64,
    /// Set for the bytes that belong to the lead.
    mask: u64,
}

impl Default for Guess {
    /// A guess that nothing fits.
    fn default() -> Guess {
        Guess { shape: Shapes::UNKNOWN, length: 0, words: [LeadWord { bytes: 1, mask: 0 }; MAX_LEAD / 8] }
    }
}

impl Guess {
    /// Where the member's value starts, if its lead is at `at`.
    #[inline(always)]
    pub fn fits(&self, bytes: &[u8], at: usize) -> Option<usize> {
        self.fits_before_the_end(bytes, at).or_else(|| self.fits_at_the_end(&bytes[at..]).map(|length| at + length))
    }

    #[inline(always)]
    fn fits_at_the_end(&self, rest: &[u8]) -> Option<usize> {
        if rest.len() >= MAX_LEAD {
            return None;
        }
        // No lead has a zero byte, so the padding matches none.
        let mut padded = [0; MAX_LEAD];
        padded[..rest.len()].copy_from_slice(rest);
        self.fits_before_the_end(&padded, 0)
    }

    /// The same as `fits`, but it declines in the last bytes of a text.
    #[inline(always)]
    pub fn fits_before_the_end(&self, bytes: &[u8], at: usize) -> Option<usize> {
        let (ahead, _) = bytes.get(at..at.wrapping_add(MAX_LEAD))?.first_chunk::<MAX_LEAD>()?.as_chunks();
        let difference =
            |word: usize| (u64::from_le_bytes(ahead[word]) & self.words[word].mask) ^ self.words[word].bytes;
        // Most leads end within two words.
        let fits = difference(0) | difference(1) == 0
            && (self.length <= 16 || (2..MAX_LEAD / 8).fold(0, |any, word| any | difference(word)) == 0);
        fits.then_some(at + self.length)
    }

    /// Guesses `shape` from now on, unless its lead is too long to hold.
    pub fn learn(&mut self, shape: usize, lead: &[u8]) {
        let length = lead.len();
        let mut padded = [0; MAX_LEAD];
        let Some(start) = padded.get_mut(..length) else { return };
        start.copy_from_slice(lead);

        let (chunks, _) = padded.as_chunks();
        let words = std::array::from_fn(|word| {
            let bytes_left = length.saturating_sub(8 * word) as u32;
            LeadWord { bytes: u64::from_le_bytes(chunks[word]), mask: !u64::MAX.unbounded_shl(8 * bytes_left) }
        });
        *self = Guess { shape, length, words };
    }
}

/// The members seen so far. One `Shapes` serves one projection.
pub struct Shapes {
    pub members: Vec<Member>,
    objects: u64,
}

impl Default for Shapes {
    fn default() -> Self {
        // One each for `UNKNOWN`, `RECORD` and `WHOLE`.
        Shapes { members: std::iter::repeat_with(Member::default).take(3).collect(), objects: 0 }
    }
}

impl Shapes {
    /// Stands for any member that is not remembered. It is never guessed, and guesses nothing.
    pub const UNKNOWN: usize = 0;
    pub const RECORD: usize = 1;
    /// The parent of values that are read whole, apart from any projection.
    pub const WHOLE: usize = 2;

    #[inline(always)]
    pub fn next_object(&mut self) -> u64 {
        self.objects += 1;
        self.objects
    }

    /// What may follow the `previous` member of an object in the place of `shape`, or its opening brace.
    #[inline(always)]
    pub fn guess(&self, shape: usize, previous: Option<usize>) -> &Guess {
        match previous {
            Some(previous) => &self.members[previous].next,
            None => &self.members[shape].first,
        }
    }

    /// The member called `name` under `parent`, which is remembered from now on if there is room.
    pub fn child(&mut self, parent: usize, name: &str, wanted: Use) -> usize {
        if let Some(known) = self.members[parent].children.get(name) {
            return *known;
        }
        let child = self.members.len();
        if parent == Shapes::UNKNOWN || child >= MAX_MEMBERS {
            return Shapes::UNKNOWN;
        }
        self.members[parent].children.insert(name.into(), child);
        self.members.push(Member { name: name.into(), wanted, ..Member::default() });
        child
    }
}
