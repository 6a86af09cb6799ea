//! What earlier objects looked like.
//!
//! The records of one job repeat their names in the same order. So each member remembers which
//! member came next, and the bytes that led to that one's value (`,"score":`). The parser compares
//! those bytes in one go, and reads a name letter by letter only when they differ.

use foldhash::HashMap;

use crate::batch::Use;

/// Objects that are used as maps have no end of names, so only this many are remembered.
const MAX_MEMBERS: usize = 4_096;
const MAX_LEAD: usize = 256;
const SHORT_LEAD: usize = 32;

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
    pub last_object: u64,
    children: HashMap<Box<str>, usize>,
}

/// A member, and the bytes that led to its value.
pub struct Guess {
    pub shape: usize,
    lead: Vec<u8>,
    /// The start of `lead`, and a mask of its length.
    start: [u8; SHORT_LEAD],
    mask: [u8; SHORT_LEAD],
}

impl Default for Guess {
    /// A guess that nothing fits, since UTF-8 has no byte 0xff.
    fn default() -> Guess {
        let mut guess = Guess { shape: 0, lead: Vec::new(), start: [0; SHORT_LEAD], mask: [0; SHORT_LEAD] };
        guess.learn(Shapes::UNKNOWN, &[0xff]);
        guess
    }
}

impl Guess {
    /// The length of the lead, if the bytes have it at `at`.
    #[inline(always)]
    pub fn fits(&self, bytes: &[u8], at: usize) -> Option<usize> {
        let fits = match bytes.get(at..at + SHORT_LEAD) {
            Some(start) if self.lead.len() <= SHORT_LEAD => {
                let differences = start.iter().zip(&self.start).zip(&self.mask);
                differences.fold(0, |any, ((byte, lead), mask)| any | (byte ^ lead) & mask) == 0
            }
            _ => bytes[at..].starts_with(&self.lead),
        };
        fits.then_some(self.lead.len())
    }

    pub fn learn(&mut self, shape: usize, lead: &[u8]) {
        if lead.len() > MAX_LEAD {
            return;
        }
        let length = lead.len().min(SHORT_LEAD);
        self.shape = shape;
        self.start[..length].copy_from_slice(&lead[..length]);
        self.mask = std::array::from_fn(|at| if at < length { 0xff } else { 0 });
        self.lead.clear();
        self.lead.extend_from_slice(lead);
    }
}

/// The members seen so far. One `Shapes` serves one projection.
pub struct Shapes {
    pub members: Vec<Member>,
    objects: u64,
}

impl Default for Shapes {
    fn default() -> Self {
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
