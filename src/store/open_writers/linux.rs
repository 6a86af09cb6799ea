//! Linux has two ways to tell. A lease is quick and sees every process, and `/proc` says which.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use procfs::process::{FDPermissions, FDTarget, Process, StatFlags};

use super::{Answer, Holder};

/// Where a lease is refused only because of a writer. NFSv4 and SMB refuse one unless the server has delegated the file.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0xef53,      // ext2, ext3 and ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0x2fc1_2fc1, // ZFS
    0xf2f5_2010, // F2FS
    0xca45_1a4e, // bcachefs
    0x0102_1994, // tmpfs
    0x794c_7630, // overlayfs
];

/// The kernel refuses a read lease on a file that is open for writing. Only the file's owner may ask for one.
#[allow(unsafe_code)]
pub fn ask_kernel(file: &File) -> Answer {
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: the descriptor is open, and these commands take an integer and touch no memory.
    let control = |command, argument: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, argument) };

    let is_local = rustix::fs::fstatfs(file).is_ok_and(|system| LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)));
    // A broken lease sends SIGIO, which would end the process. SIGURG is ignored by default.
    if !is_local || control(F_SETSIG, libc::SIGURG) != 0 {
        return Answer::Unknown;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
        // Closing the file would not do: a fork's copy of the descriptor would keep the lease, and block writers.
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return Answer::Closed;
    }
    if io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN) { Answer::Open } else { Answer::Unknown }
}

/// For each file that is open for writing, those of its holders that this user can see.
pub struct Holders(HashMap<(u64, u64), Vec<Holder>>);

impl Holders {
    pub fn find() -> Holders {
        let mut holders: HashMap<_, Vec<Holder>> = HashMap::new();
        for process in procfs::process::all_processes().into_iter().flatten().flatten() {
            let files = files_open_for_writing(&process);
            let holder = Holder { pid: process.pid(), is_idle_fork: !files.is_empty() && is_idle_fork(&process) };
            for file in files {
                holders.entry(inode(&file)).or_default().push(holder.clone());
            }
        }
        Holders(holders)
    }

    pub fn of(&self, file: &File) -> Vec<Holder> {
        let holders = file.metadata().ok().and_then(|metadata| self.0.get(&inode(&metadata)));
        holders.cloned().unwrap_or_default()
    }
}

fn inode(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

fn files_open_for_writing(process: &Process) -> Vec<Metadata> {
    let mut files = Vec::new();
    for descriptor in process.fd().into_iter().flatten().flatten() {
        if descriptor.mode().contains(FDPermissions::WRITE) && matches!(descriptor.target, FDTarget::Path(_)) {
            files.extend(fs::metadata(format!("/proc/{}/fd/{}", process.pid(), descriptor.fd)));
        }
    }
    files
}

fn is_idle_fork(process: &Process) -> bool {
    let is_fork = process.stat().is_ok_and(|stat| stat.flags & StatFlags::PF_FORKNOEXEC.bits() != 0);
    is_fork && process.io().is_ok_and(|io| io.wchar == 0)
}
