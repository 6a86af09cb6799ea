//! A run in steps gives no report unless all of its work was done, and done once.

use regcheck::{Block, Code, Job, Report, Request, Result};

use crate::support::{Folder, suite};

/// Runs a job of one round, with these faults in what the scans send and in what is given to `finish`.
fn run(spoil_blocks: fn(&mut Vec<Block>), spoil_states: fn(&mut Vec<Vec<u8>>)) -> Result<Report> {
    let folder = Folder::new();
    folder.write("out/a.csv", "id\n1\n2\n");
    folder.write("out/b.csv", "id\n1\n");
    let job = Job::new(&suite("", "- {id: a, unique: id}"), &Request::new(folder.path().join("out")))?;
    let mut states = Vec::new();
    let mut blocks = Vec::new();
    for file in 0..job.file_count() {
        let scanned = job.scan(file)?;
        states.push(scanned.state.clone());
        blocks.extend(scanned.map(Result::unwrap));
    }
    spoil_blocks(&mut blocks);
    for partition in 0..Job::PARTITIONS {
        let own = blocks.iter().filter(|block| block.partition == partition);
        states.push(job.reduce(1, partition, own.map(|block| Ok(block.bytes.clone())))?.state);
    }
    spoil_states(&mut states);
    job.finish(&states)
}

fn assert_empty(outcome: Result<Report>, says: &str) {
    let reason = outcome.unwrap_err().reason();
    assert_eq!(reason.code, Code::NotFinished);
    assert!(reason.message.contains(says), "{}", reason.message);
}

#[test]
fn all_steps_find_the_repeat() {
    assert_eq!(run(|_| {}, |_| {}).unwrap().failures[0].violations, 1);
}

#[test]
fn a_result_that_is_lacking_or_given_twice_is_named() {
    assert_empty(run(|_| {}, |states| drop(states.pop())), "partition 255 in round 1 is lacking");
    assert_empty(run(|_| {}, |states| drop(states.remove(1))), "the scan of file 1 is lacking");
    assert_empty(run(|_| {}, |states| states.push(states[0].clone())), "given twice");
}

#[test]
fn a_block_that_is_lost_or_misplaced_is_no_pass() {
    assert_empty(run(|blocks| drop(blocks.pop()), |_| {}), "a block was lost");
    assert_empty(run(|blocks| blocks.last_mut().unwrap().partition ^= 1, |_| {}), "another partition");
}
