//! Files whose names say how many there are, such as `train-00003-of-00008.jsonl`.

use std::collections::{BTreeMap, HashMap};

use super::split_name;
use super::writers::Meaning;
use crate::error::{Code, Result};
use crate::store::Location;

/// Writers pad their numbers to this many digits by default.
const USUAL_WIDTH: usize = 5;

/// What the shards of one set share: their folder, and their name without its numbers and hash.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Family {
    folder: String,
    stem: String,
    ending: String,
}

struct Shard<'p> {
    path: &'p str,
    number: u64,
    total: u64,
    is_padded: bool,
}

/// What is wrong with each set that is not whole.
#[derive(Debug)]
pub struct Shards {
    faults: HashMap<Family, String>,
}

impl Shards {
    /// Takes the paths of all that is there, since a set is whole or not whichever of it is read.
    pub fn among<'p>(paths: impl Iterator<Item = &'p str>) -> Shards {
        let mut families: HashMap<Family, Vec<Shard>> = HashMap::new();
        for (family, shard) in paths.filter_map(parse) {
            families.entry(family).or_default().push(shard);
        }
        let faults = families.into_iter().filter_map(|(family, shards)| Some((family, fault(&shards)?)));
        Shards { faults: faults.collect() }
    }

    /// Refuses the file at `path` in `folder` if it is one of a set that is not whole.
    pub fn require_whole(&self, folder: &Location, path: &str) -> Result<()> {
        if self.faults.is_empty() {
            return Ok(());
        }
        match parse(path).and_then(|(family, _)| self.faults.get(&family)) {
            Some(fault) => Err(Code::Incomplete.because(format!("{}: {fault}", folder.join(path)))),
            None => Ok(()),
        }
    }
}

pub fn is_shard(path: &str) -> bool {
    parse(path).is_some()
}

fn parse(path: &str) -> Option<(Family, Shard<'_>)> {
    let (folder, name) = split_name(path);
    let found = Meaning::Shard.read(name)?;
    let number = found.get("number");
    let total = found.get("total");
    let is_wide = number.len() >= USUAL_WIDTH;
    let is_padded = is_wide || number.starts_with('0');
    let family = Family { folder: folder.into(), stem: found.get("stem").into(), ending: found.get("ending").into() };
    let shard = Shard { path, number: number.parse().ok()?, total: total.parse().ok()?, is_padded };
    Some((family, shard))
}

fn fault(shards: &[Shard<'_>]) -> Option<String> {
    // A name such as `top-10-of-50.csv` promises no other files.
    if !shards.iter().any(|shard| shard.is_padded) {
        return None;
    }
    let first = shards.first()?;
    let total = first.total;
    let mut by_number = BTreeMap::new();
    for shard in shards {
        if shard.total != total {
            return Some(of_two_runs(first, shard));
        }
        if let Some(twin) = by_number.insert(shard.number, shard) {
            return Some(of_two_runs(twin, shard));
        }
    }
    // A set counts from 0 or from 1.
    let counts_from_one = !by_number.contains_key(&0) && by_number.contains_key(&total);
    let expected = if counts_from_one { 1..total + 1 } else { 0..total };
    if let Some(missing) = expected.clone().find(|number| !by_number.contains_key(number)) {
        return Some(format!(
            "it is one of {total} shards, and number {missing} is missing; wait for the job or run it again, or to \
             judge some shards alone, give them names without `-of-`"
        ));
    }
    let extra = shards.iter().find(|shard| !expected.contains(&shard.number))?;
    Some(format!("it is one of {total} shards, and {} is one too many; delete or rename that", extra.path))
}

fn of_two_runs(one: &Shard<'_>, other: &Shard<'_>) -> String {
    format!("the shards {} and {} are from different runs; delete those of the older run", one.path, other.path)
}
