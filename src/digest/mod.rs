//! The digests of files' bytes.

mod tree;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A hash function for files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Hash {
    /// What b3sum prints. It is computed on all threads
    Blake3,
    /// What sha256sum prints. It is computed on one thread for each file
    Sha256,
}

/// The bytes that were judged. At least one of the digests is there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileDigest {
    /// The file's path within its output.
    pub path: String,
    /// Its size as stored.
    pub bytes: u64,
    /// The BLAKE3 of those bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blake3: Option<String>,
    /// The SHA-256 of those bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Hash {
    pub(crate) const ALL: [Hash; 2] = [Hash::Blake3, Hash::Sha256];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Hash::Blake3 => "BLAKE3",
            Hash::Sha256 => "SHA-256",
        }
    }
}

impl FileDigest {
    /// The digest by this function, if it was computed.
    pub fn by(&self, hash: Hash) -> Option<&str> {
        match hash {
            Hash::Blake3 => self.blake3.as_deref(),
            Hash::Sha256 => self.sha256.as_deref(),
        }
    }

    /// Each digest that it has.
    pub(crate) fn all(&self) -> impl Iterator<Item = (Hash, &str)> {
        Hash::ALL.into_iter().filter_map(|hash| Some((hash, self.by(hash)?)))
    }

    /// Whether it has every digest that `other` has, with the same value.
    pub(crate) fn confirms(&self, other: &FileDigest) -> bool {
        self.bytes == other.bytes && other.all().all(|(hash, digest)| self.by(hash) == Some(digest))
    }

    /// Whether the two are known to be of different bytes.
    pub(crate) fn contradicts(&self, other: &FileDigest) -> bool {
        let differs = |(hash, digest): (Hash, &str)| self.by(hash).is_some_and(|own| own != digest);
        self.bytes != other.bytes || other.all().any(differs)
    }

    pub(crate) fn keep_only(&mut self, hash: Hash) {
        match hash {
            Hash::Blake3 => self.sha256 = None,
            Hash::Sha256 => self.blake3 = None,
        }
    }
}

/// Hashes one file by the functions that were asked for.
#[derive(Clone, Default)]
pub struct Hasher {
    length: u64,
    blake3: Option<tree::Tree>,
    sha256: Option<Sha256>,
}

/// A stretch of a file, hashed as far as that can be done without the bytes before it.
pub struct Prepared<'b> {
    bytes: &'b [u8],
    subtrees: Option<tree::Subtrees<'b>>,
}

impl<'b> Prepared<'b> {
    /// Any thread can do this for any stretch, in any order.
    pub fn new(hashes: &[Hash], offset: u64, bytes: &'b [u8]) -> Prepared<'b> {
        Prepared { bytes, subtrees: hashes.contains(&Hash::Blake3).then(|| tree::Subtrees::new(offset, bytes)) }
    }
}

impl Hasher {
    pub fn new(hashes: &[Hash]) -> Hasher {
        Hasher {
            length: 0,
            blake3: hashes.contains(&Hash::Blake3).then(tree::Tree::default),
            sha256: hashes.contains(&Hash::Sha256).then(Sha256::new),
        }
    }

    /// Takes the next stretch, which was prepared for the same functions.
    pub fn append(&mut self, stretch: &Prepared<'_>) {
        self.length += stretch.bytes.len() as u64;
        if let (Some(tree), Some(subtrees)) = (&mut self.blake3, &stretch.subtrees) {
            tree.append(subtrees);
        }
        if let Some(sha256) = &mut self.sha256 {
            sha256.update(stretch.bytes);
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        let subtrees = self.blake3.is_some().then(|| tree::Subtrees::new(self.length, bytes));
        self.append(&Prepared { bytes, subtrees });
    }

    pub fn digest(&self, path: &str) -> FileDigest {
        FileDigest {
            path: path.to_owned(),
            bytes: self.length,
            blake3: self.blake3.as_ref().map(|tree| tree.root().to_string()),
            sha256: self.sha256.as_ref().map(|sha256| hex::encode(sha256.clone().finalize())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_gives_the_digests_of_the_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut content = vec![0; 300_000];
        rng.fill(&mut content);
        let powers = (10..19).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
        for length in [0, 1, 3 << 14, 3 << 16, 300_000].into_iter().chain(powers) {
            let bytes = &content[..length];
            for step in [777, 1 << 14, 1 << 16, 70_001, 1 << 20] {
                let mut hasher = Hasher::new(&Hash::ALL);
                for (number, stretch) in bytes.chunks(step).enumerate() {
                    hasher.append(&Prepared::new(&Hash::ALL, (number * step) as u64, stretch));
                }
                hasher.update(&[]);
                let digest = hasher.digest("");
                assert_eq!(digest.blake3, Some(blake3::hash(bytes).to_string()), "{length} bytes by {step}");
                assert_eq!(digest.sha256, Some(hex::encode(Sha256::digest(bytes))));
            }
        }
    }
}
