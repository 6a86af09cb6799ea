//! Plans a reading in lockstep: the flows that would send their rows to be paired get them in pairs instead.

use super::context::Context;
use super::{End, Exchange, KeyColumn, Pairing, Pairs, Plan, Reducer, Scan, ScanFlow, Stage};
use crate::cases::unchanged::ToleratedFields;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::error::Result;
use crate::read::Family;
use crate::table::Split;
use crate::value::Path;

/// Whatever comes in twos here is the output's and then the baseline's.
pub struct Lockstep {
    /// With no parts, records pair by position.
    pub keys: [Vec<KeyColumn>; 2],
    pub joins: Vec<LockstepJoin>,
    /// The exchange for the key of each pair.
    pub paired_keys: usize,
    /// The exchange for the key of each record that was out of step.
    pub unpaired_keys: usize,
}

/// One stage that pairs by key.
pub struct LockstepJoin {
    pub stage: usize,
    /// The flows that send to it. They are not among those of the scans.
    pub flows: [ScanFlow; 2],
    /// If its case only compares the pairs: how, and the columns of the whole records.
    pub comparison: Option<(ToleratedFields, [usize; 2])>,
}

fn pairs_by_key(stage: &Stage) -> Option<&Pairs> {
    match &stage.reducer {
        Reducer::Pairs(pairs) if matches!(pairs.pairing, Pairing::ByKey(_)) => Some(pairs),
        _ => None,
    }
}

/// Each split of the output needs its counterpart, and all must be cheap to read again if the attempt fails.
pub(super) fn applies(plan: &Plan, context: &Context<'_>) -> bool {
    if !plan.stages.iter().any(|stage| pairs_by_key(stage).is_some()) {
        return false;
    }
    let [new, old] = [OUTPUT, BASELINE].map(|table| context.inputs.table(table).table.splits());
    let is_fit = |split: &Split| split.family == Some(Family::Arrow) && split.is_cheap_to_reread;
    let mut comparisons = plan.cases.iter().filter_map(|planned| context.suite.case(planned.number).kind.comparison());
    let keep_keys = comparisons.all(|options| options.keeps_keys(&context.suite.input.key));
    new.len() == old.len() && new.iter().chain(old).all(is_fit) && keep_keys && context.pairs_keys_as_read()
}

pub(super) fn add(plan: &mut Plan, context: &Context<'_>) -> Result<()> {
    let mut joins = Vec::new();
    for (number, stage) in plan.stages.iter().enumerate() {
        let Some(pairs) = pairs_by_key(stage) else { continue };
        let new = take_flow_into(pairs.new.exchange, &mut plan.scans[OUTPUT]);
        let old = take_flow_into(pairs.old.exchange, &mut plan.scans[BASELINE]);
        let case = context.suite.case(plan.cases[stage.then.case].number);
        let comparison = context.plain_comparison(case)?.map(|tolerated| {
            let records = [OUTPUT, BASELINE].map(|table| plan.scans[table].projection.add(&Path::default()));
            (tolerated, records)
        });
        joins.push(LockstepJoin { stage: number, flows: [new, old], comparison });
    }
    plan.lockstep = Some(Lockstep {
        keys: [OUTPUT, BASELINE].map(|table| plan.scans[table].add_key(&context.suite.input.key)),
        joins,
        paired_keys: plan.add_exchange(Exchange::default()),
        unpaired_keys: plan.add_exchange(Exchange::default()),
    });
    Ok(())
}

fn take_flow_into(exchange: usize, scan: &mut Scan) -> ScanFlow {
    let sends_there = |from: &ScanFlow| matches!(&from.flow.end, End::Send(send) if send.exchange == exchange);
    let index = scan.flows.iter().position(sends_there).expect("both sides of a pairing by key come from scans");
    scan.flows.remove(index)
}
