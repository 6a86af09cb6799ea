//! BLAKE3 is a binary tree over the input, so threads can hash its subtrees apart.

use blake3::hazmat::{ChainingValue, HasherExt, Mode, merge_subtrees_non_root, merge_subtrees_root};

/// The smallest subtree that is hashed apart. It fills the widest vector registers.
const LEAF: usize = 16 * blake3::CHUNK_LEN;

#[derive(Clone, Copy)]
struct Node {
    length: usize,
    value: ChainingValue,
}

/// A stretch of the input: the bytes up to its first whole leaf, its whole subtrees, and the bytes after them.
pub struct Subtrees<'b> {
    head: &'b [u8],
    nodes: Vec<Node>,
    tail: &'b [u8],
}

impl<'b> Subtrees<'b> {
    pub fn new(offset: u64, bytes: &'b [u8]) -> Subtrees<'b> {
        // The first leaf may be the whole input, and the root is hashed in another way. So it stays as bytes.
        let first_leaf = offset.max(1).next_multiple_of(LEAF as u64);
        let (head, mut rest) = bytes.split_at(bytes.len().min((first_leaf - offset) as usize));
        let mut offset = first_leaf;
        let mut nodes = Vec::new();
        while rest.len() >= LEAF {
            // A subtree's length is a power of two that divides its offset.
            let length = 1 << rest.len().ilog2().min(offset.trailing_zeros());
            nodes.push(node(offset, &rest[..length]));
            rest = &rest[length..];
            offset += length as u64;
        }
        Subtrees { head, nodes, tail: rest }
    }
}

fn node(offset: u64, bytes: &[u8]) -> Node {
    let value = blake3::Hasher::new().set_input_offset(offset).update(bytes).finalize_non_root();
    Node { length: bytes.len(), value }
}

/// The input so far.
#[derive(Clone, Default)]
pub struct Tree {
    /// From left to right. The last two are merged only once more follows, since their parent may be the root.
    nodes: Vec<(u64, ChainingValue)>,
    /// How many bytes the nodes cover.
    length: u64,
    /// The bytes after them, up to a whole leaf.
    leaf: Vec<u8>,
}

impl Tree {
    pub fn append(&mut self, subtrees: &Subtrees<'_>) {
        self.extend_leaf(subtrees.head);
        for node in &subtrees.nodes {
            self.close_leaf();
            self.push(*node);
        }
        self.extend_leaf(subtrees.tail);
    }

    fn extend_leaf(&mut self, bytes: &[u8]) {
        if self.leaf.len() == LEAF && !bytes.is_empty() {
            self.close_leaf();
        }
        self.leaf.extend_from_slice(bytes);
    }

    fn close_leaf(&mut self) {
        if !self.leaf.is_empty() {
            self.push(node(self.length, &self.leaf));
            self.leaf.clear();
        }
    }

    fn push(&mut self, node: Node) {
        while let [.., (left_length, left), (right_length, right)] = self.nodes[..]
            && left_length == right_length
        {
            self.nodes.truncate(self.nodes.len() - 2);
            self.nodes.push((2 * left_length, merge_subtrees_non_root(&left, &right, Mode::Hash)));
        }
        self.nodes.push((node.length as u64, node.value));
        self.length += node.length as u64;
    }

    pub fn root(&self) -> blake3::Hash {
        if self.nodes.is_empty() {
            return blake3::hash(&self.leaf);
        }
        let mut closed = self.clone();
        closed.close_leaf();
        let mut values: Vec<ChainingValue> = closed.nodes.into_iter().map(|(_, value)| value).collect();
        let first = values.remove(0);
        let rest = values.into_iter().rev().reduce(|right, left| merge_subtrees_non_root(&left, &right, Mode::Hash));
        merge_subtrees_root(&first, &rest.expect("the first leaf is closed only when more follows"), Mode::Hash)
    }
}
