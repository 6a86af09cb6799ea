//! Plans the prefilter: which cases it serves, and what the scans send to it.

use indexmap::IndexSet;

use super::context::Context;
use super::{Exchange, KeyColumn, Plan, Scan};
use crate::cases::unchanged::ToleratedFields;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::error::Result;
use crate::value::{Arena, Path};

/// Each loose field is a column in every row, which does not pay for many, least of all if few records have each.
const MAX_LOOSE: usize = 32;

pub struct Prefilter {
    /// The cases that it serves, by their number in the plan.
    pub cases: Vec<(usize, ToleratedFields)>,
    /// The top-level fields that are sent beside the digest, because some case has options for them or they often change.
    pub loose: Vec<String>,
    /// The output's exchange and the baseline's.
    pub exchanges: [usize; 2],
    /// For each table, the flows that take the records which are read again.
    pub rereads: Vec<Scan>,
}

/// What one table's scan sends to the prefilter.
pub struct PrefilterFeed {
    pub exchange: usize,
    /// With no parts, records pair by position.
    pub key: Vec<KeyColumn>,
    /// The column of each loose field.
    pub loose: Vec<usize>,
}

impl Prefilter {
    pub fn serves(&self, case: usize) -> bool {
        self.cases.iter().any(|(own, _)| *own == case)
    }
}

/// Adds a prefilter for those of these cases that hold every record against its pair, if there are any.
pub(super) fn add(plan: &mut Plan, context: &Context<'_>, numbers: &[usize], volatile: &[String]) -> Result<()> {
    let mut cases = Vec::new();
    for (index, number) in numbers.iter().enumerate() {
        if let Some(tolerated) = context.plain_comparison(&context.suite.cases[*number])? {
            cases.push((index, tolerated));
        }
    }
    if cases.is_empty() || !context.pairs_keys_as_read() {
        return Ok(());
    }
    let undigested: IndexSet<&String> =
        cases.iter().flat_map(|(_, tolerated)| &tolerated.names).chain(volatile).collect();
    let undigested: Vec<String> = undigested.into_iter().cloned().collect();
    let arena = Arena::new();
    let is_compared = |name: &&String| cases.iter().any(|(_, tolerated)| tolerated.test(name, &arena).is_some());
    let loose: Vec<String> = undigested.iter().filter(is_compared).cloned().collect();
    if loose.len() > MAX_LOOSE {
        return Ok(());
    }
    let exchanges = [OUTPUT, BASELINE].map(|table| feed(plan, table, &context.suite.input.key, &loose, &undigested));
    let rereads = plan.scans.iter().map(|_| Scan::second()).collect();
    plan.prefilter = Some(Prefilter { cases, loose, exchanges, rereads });
    Ok(())
}

/// Lets a table's scan feed the prefilter, and returns the exchange for that.
fn feed(plan: &mut Plan, table: usize, key: &[Path], loose: &[String], undigested: &[String]) -> usize {
    let exchange = plan.add_exchange(Exchange::default());
    let scan = &mut plan.scans[table];
    scan.projection.digest_without(undigested);
    let key = scan.add_key(key);
    let loose = loose.iter().map(|name| scan.projection.add(&Path::name(name))).collect();
    scan.prefilter = Some(PrefilterFeed { exchange, key, loose });
    exchange
}
