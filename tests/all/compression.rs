//! bzip2 and xz as their own programs write them: joined, cut and damaged.

use regcheck::{Code, Error};

use crate::support::{Folder, check, suite};

const PROGRAMS: [(&str, &str); 2] = [("bzip2", "out.csv.bz2"), ("xz", "out.csv.xz")];

/// Two streams, which hold three records between them.
fn streams(program: &str) -> [Vec<u8>; 2] {
    ["n\\n1\\n2\\n", "3\\n"].map(|text| Folder::new().shell(&format!("printf '{text}' | {program}")).stdout)
}

/// Whether the file holds the three records, or else why it cannot be read.
fn read(name: &str, bytes: &[u8]) -> Result<bool, Code> {
    let folder = Folder::new();
    match check(&suite("", "- {id: a, overall: [count() = 3, sum(n) = 6]}"), &folder.write(name, bytes), |_| {}) {
        Ok(report) => Ok(report.passed()),
        Err(Error::NotEvaluated(reason)) => Err(reason.code),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn all_streams_are_read_and_a_cut_one_is_incomplete() {
    for (program, name) in PROGRAMS {
        let streams = streams(program);
        let joined = streams.concat();
        assert_eq!(read(name, &joined), Ok(true), "{name}");
        for length in (0..joined.len()).filter(|length| *length != streams[0].len()) {
            assert_eq!(read(name, &joined[..length]), Err(Code::Incomplete), "{name}, {length} bytes");
        }
    }
}

#[test]
fn damage_never_gives_other_records() {
    for (program, name) in PROGRAMS {
        let joined = streams(program).concat();
        for at in 0..joined.len() {
            let mut damaged = joined.clone();
            damaged[at] ^= 0x11;
            assert_ne!(read(name, &damaged), Ok(false), "{name}, byte {at}");
        }
    }
}
