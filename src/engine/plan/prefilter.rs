//! Plans the prefilter: which cases it serves, and what the scans send to it.

use indexmap::IndexSet;

use super::case::Context;
use super::{Exchange, Plan, Scan};
use crate::cases::unchanged::ToleratedFields;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::error::Result;
use crate::value::key::KeyType;
use crate::value::{Arena, Path, Step};

/// Each loose field is a column in every row, which does not pay for many, least of all if few records have each.
const MAX_LOOSE: usize = 32;

pub struct Prefilter {
    /// The cases that it serves, by their number in the plan.
    pub cases: Vec<(usize, ToleratedFields)>,
    /// The top-level fields that are sent beside the digest, because some case has options for them.
    pub loose: Vec<String>,
    /// The output's exchange and the baseline's.
    pub exchanges: [usize; 2],
    /// For each table, the flows that take the records which are read again.
    pub rereads: Vec<Scan>,
}

/// What one table's scan sends to the prefilter.
pub struct PrefilterFeed {
    pub exchange: usize,
    /// The column of each part of the key, and the steps from there. With no parts, records pair by position.
    pub key: Vec<(usize, Vec<Step>)>,
    /// The column of each loose field.
    pub loose: Vec<usize>,
}

impl Prefilter {
    pub fn serves(&self, case: usize) -> bool {
        self.cases.iter().any(|(own, _)| *own == case)
    }
}

impl Plan {
    /// Adds a prefilter for those of these cases that hold every record against its pair, if there are any.
    pub(super) fn add_prefilter(&mut self, context: &Context<'_>, numbers: &[usize]) -> Result<()> {
        let mut cases = Vec::new();
        for (index, case) in numbers.iter().map(|number| &context.suite.cases[*number]).enumerate() {
            if let Some(options) = case.kind.comparison()
                && !options.any_order
                && case.written().next().is_none()
                && context.lack(case).is_none()
            {
                cases.push((index, ToleratedFields::new(&context.with_params(options, case)?, &context.survey)));
            }
        }
        let is_keyed_as_read = |path| KeyType::for_types(context.types_of_pair_key(path)) == KeyType::Untyped;
        if cases.is_empty() || !context.suite.input.key.iter().all(is_keyed_as_read) {
            return Ok(());
        }
        let undigested: IndexSet<&String> = cases.iter().flat_map(|(_, tolerated)| &tolerated.names).collect();
        let undigested: Vec<String> = undigested.into_iter().cloned().collect();
        let arena = Arena::new();
        let is_compared = |name: &&String| cases.iter().any(|(_, tolerated)| tolerated.test(name, &arena).is_some());
        let loose: Vec<String> = undigested.iter().filter(is_compared).cloned().collect();
        if loose.len() > MAX_LOOSE {
            return Ok(());
        }
        let exchanges =
            [OUTPUT, BASELINE].map(|table| self.feed_prefilter(table, &context.suite.input.key, &loose, &undigested));
        let rereads = self.scans.iter().map(|_| Scan { is_second: true, ..Scan::default() }).collect();
        self.prefilter = Some(Prefilter { cases, loose, exchanges, rereads });
        Ok(())
    }

    fn feed_prefilter(&mut self, table: usize, key: &[Path], loose: &[String], undigested: &[String]) -> usize {
        let scan = &mut self.scans[table];
        let exchange = self.exchanges.len();
        self.exchanges.push(Exchange::default());
        scan.projection.digest_without(undigested);
        let parts = key.iter().map(Path::split_names);
        let key = parts.map(|(names, steps)| (scan.projection.add(&names), steps.to_vec())).collect();
        let loose = loose.iter().map(|name| scan.projection.add(&Path::name(name))).collect();
        scan.prefilter = Some(PrefilterFeed { exchange, key, loose });
        exchange
    }
}
