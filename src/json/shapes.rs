//! What earlier objects looked like.
//!
//! The records of one job repeat their names in the same order. So each member remembers which
//! member came next, and the bytes that led to that one's value (`,"score":`). The parser compares
//! those bytes in one go, and reads a name letter by letter only when they differ.

use foldhash::HashMap;

/// Objects that are used as maps have no end of names, so only this many are remembered.
const MAX_MEMBERS: usize = 4_096;
const MAX_LEAD: usize = 256;

/// A member in one place of the record's tree. It also stands for the objects in its value.
#[derive(Default)]
pub struct Member {
    pub name: Box<str>,
    /// The projection's node for this member, if it is asked for.
    pub node: Option<usize>,
    /// The first member of the last object in this one's value.
    pub first: usize,
    pub next: usize,
    /// The last object that had this member, which reveals a repeated name.
    pub last_object: u64,
    /// Whether the lead starts with the opening brace, and not with a comma.
    pub leads_object: bool,
    lead: Vec<u8>,
    /// The start of `lead`, and a mask of its length.
    short_lead: (u128, u128),
    children: HashMap<Box<str>, usize>,
}

impl Member {
    /// The length of this member's lead, if `bytes` start with it.
    #[inline(always)]
    pub fn lead_in(&self, bytes: &[u8]) -> Option<usize> {
        let (lead, mask) = self.short_lead;
        let matches = match bytes.first_chunk() {
            Some(start) if self.lead.len() <= 16 => u128::from_le_bytes(*start) & mask == lead,
            _ => bytes.starts_with(&self.lead),
        };
        (matches && mask != 0).then_some(self.lead.len())
    }

    pub fn set_lead(&mut self, lead: &[u8]) {
        let lead = if lead.len() > MAX_LEAD { &[] } else { lead };
        let (mut start, mut mask, length) = ([0; 16], [0; 16], lead.len().min(16));
        start[..length].copy_from_slice(&lead[..length]);
        mask[..length].fill(0xff);
        self.short_lead = (u128::from_le_bytes(start), u128::from_le_bytes(mask));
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
    /// Stands for any member that is not remembered. It has no lead, so it is never predicted.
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
    pub fn child(&mut self, parent: usize, name: &str) -> usize {
        if let Some(known) = self.members[parent].children.get(name) {
            return *known;
        }
        let child = self.members.len();
        if parent == Shapes::UNKNOWN || child >= MAX_MEMBERS {
            return Shapes::UNKNOWN;
        }
        self.members[parent].children.insert(name.into(), child);
        self.members.push(Member { name: name.into(), ..Member::default() });
        child
    }
}
