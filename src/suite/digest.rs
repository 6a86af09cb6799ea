//! The suite digest. Pins hold it, so what is hashed here never changes between releases.

use std::io::{self, BufRead};

use sha2::{Digest as _, Sha256};

use crate::syntax::{Content, Node};

#[derive(Default)]
pub struct Digest(Sha256);

impl Digest {
    fn head(&mut self, tag: u8, length: usize) {
        self.0.update([tag]);
        self.0.update((length as u64).to_be_bytes());
    }

    fn bytes(&mut self, tag: u8, bytes: &[u8]) {
        self.head(tag, bytes.len());
        self.0.update(bytes);
    }

    pub fn tree(&mut self, node: &Node) {
        match &node.content {
            Content::Scalar { text, plain } => self.bytes(if *plain { b'p' } else { b'q' }, text.as_bytes()),
            Content::List(items) => {
                self.head(b'l', items.len());
                for item in items {
                    self.tree(item);
                }
            }
            Content::Map(entries) => {
                self.head(b'm', entries.len());
                for (key, value) in entries {
                    self.tree(key);
                    self.tree(value);
                }
            }
        }
    }

    /// The name of a file that no tree spells out in full.
    pub fn name(&mut self, name: &str) {
        self.bytes(b'n', name.as_bytes());
    }

    /// A fixture's bytes. In JSON, the white space that does not part two words is left out.
    pub fn fixture(&mut self, mut content: impl BufRead, is_json: bool) -> io::Result<()> {
        let mut hash = Sha256::new();
        let mut layout = JsonLayout::default();
        while let block @ [_, ..] = content.fill_buf()? {
            if is_json {
                hash.update(layout.strip(block))
            } else {
                hash.update(block)
            }
            let length = block.len();
            content.consume(length);
        }
        self.bytes(b'f', &hash.finalize());
        Ok(())
    }

    pub fn finish(&self) -> String {
        hex::encode(self.0.clone().finalize())
    }
}

#[derive(Default)]
struct JsonLayout {
    in_string: bool,
    escaping: bool,
    after_word: bool,
    after_space: bool,
}

impl JsonLayout {
    fn strip(&mut self, block: &[u8]) -> Vec<u8> {
        let mut kept = Vec::with_capacity(block.len());
        for &byte in block {
            if !self.in_string && byte.is_ascii_whitespace() {
                self.after_space = true;
                continue;
            }
            let is_word = !self.in_string && !b"\"[]{},:".contains(&byte);
            if is_word && self.after_word && self.after_space {
                kept.push(b' ');
            }
            kept.push(byte);

            if byte == b'"' && !self.escaping {
                self.in_string = !self.in_string;
            }
            self.escaping = self.in_string && byte == b'\\' && !self.escaping;
            self.after_word = is_word;
            self.after_space = false;
        }
        kept
    }
}
