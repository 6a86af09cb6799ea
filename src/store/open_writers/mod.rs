//! Finds out whether a process holds a local file open for writing.

#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
pub use linux::{Holders, ask_kernel};
#[cfg(not(target_os = "linux"))]
pub use other::{Holders, ask_kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Answer {
    Closed,
    Open,
    Unknown,
}

/// A process that has a descriptor through which it could write a file.
#[derive(Clone, Debug)]
pub struct Holder {
    pub pid: i32,
    /// A fork gets a copy of each open descriptor. If it has not written a byte since, it is not the file's writer.
    pub is_idle_fork: bool,
}

#[cfg(not(target_os = "linux"))]
mod other {
    use std::fs::File;

    use super::{Answer, Holder};

    pub fn ask_kernel(_: &File) -> Answer {
        Answer::Unknown
    }

    pub struct Holders;

    impl Holders {
        pub fn find() -> Holders {
            Holders
        }

        pub fn of(&self, _: &File) -> Vec<Holder> {
            Vec::new()
        }
    }
}
