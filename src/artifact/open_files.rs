//! Refuses files that a process is still writing.

use std::thread::sleep;
use std::time::Duration;

use super::DataFile;
use crate::error::{Code, Result};
use crate::store::open_writers::{Answer, Holders, ask_kernel};

/// A program that starts another lends it every descriptor for an instant. So an open file is looked at again.
const PAUSES: [Duration; 4] =
    [Duration::from_millis(5), Duration::from_millis(20), Duration::from_millis(75), Duration::from_millis(200)];
/// How long a file must have stayed the same, where there is no telling whether it is open.
const STILL: Duration = Duration::from_secs(3);

pub fn refuse(files: &[&DataFile]) -> Result<()> {
    let mut findings = look_at(files);
    let undecided = std::mem::take(&mut findings.undecided);
    for pause in PAUSES {
        if findings.open.is_empty() {
            break;
        }
        sleep(pause);
        findings = look_at(&Vec::from_iter(findings.open.iter().map(|open| open.file)));
    }
    if let Some(OpenFile { file, writer }) = findings.open.first() {
        let who = writer.map_or("a process".into(), |pid| format!("process {pid}"));
        let advice = "wait for the job to end, or close the file first";
        return Err(Code::Incomplete.because(format!("{}: {who} holds it open for writing; {advice}", file.location)));
    }
    wait_until_still(&undecided)
}

#[derive(Default)]
struct Findings<'f> {
    open: Vec<OpenFile<'f>>,
    undecided: Vec<&'f DataFile>,
}

struct OpenFile<'f> {
    file: &'f DataFile,
    /// `None` for a process of another user or container.
    writer: Option<i32>,
}

fn look_at<'f>(files: &[&'f DataFile]) -> Findings<'f> {
    let mut findings = Findings::default();
    let mut all_holders = None;
    for &file in files {
        let Some(handle) = file.location.local_file() else { continue };
        let answer = ask_kernel(&handle);
        if answer == Answer::Closed {
            continue;
        }
        let holders = all_holders.get_or_insert_with(Holders::find).of(&handle);
        let writer = holders.iter().find(|holder| !holder.is_idle_fork).map(|holder| holder.pid);
        let has_unseen_writer = answer == Answer::Open && holders.is_empty();
        if writer.is_some() || has_unseen_writer {
            findings.open.push(OpenFile { file, writer });
        } else if answer == Answer::Unknown {
            findings.undecided.push(file);
        }
    }
    findings
}

fn wait_until_still(files: &[&DataFile]) -> Result<()> {
    // A time in the future comes from another machine's clock, and counts as now.
    let age = |file: &DataFile| file.stamp.modified.and_then(|time| time.elapsed().ok()).unwrap_or_default();
    let recent: Vec<&DataFile> = files.iter().copied().filter(|file| age(file) < STILL).collect();
    let Some(youngest) = recent.iter().map(|file| age(file)).min() else { return Ok(()) };
    sleep(STILL.saturating_sub(youngest));
    for file in recent {
        // Opening a file makes NFS ask the server for its size again.
        drop(file.location.local_file());
        file.confirm_unchanged()?;
    }
    Ok(())
}
