//! The mistakes that show only when keys, cases and sources are seen together.

use std::collections::HashMap;

use super::{Case, Definition};
use crate::expr::{Expr, Field, Side, Written};
use crate::syntax::{Invalid, Mapping, unknown};

pub fn refuse_constant(written: &Written) -> Result<(), Invalid> {
    if written.expr.is_constant() && !written.expr.any(&|part| matches!(part, Expr::Param(_))) {
        let error = written.span.error("this reads no field, so it is the same for every record");
        return Err(error.help("quotes make text, and a name goes in backticks, as in `Unit Price`"));
    }
    Ok(())
}

pub fn case(case: &Case, keys: &Mapping<'_>) -> Result<(), Invalid> {
    if let Some((key, why)) = idle_keys(case).into_iter().find(|(key, _)| keys.get(key).is_some()) {
        return Err(keys.error(key, format!("`{key}` {why}")));
    }
    if case.is_paired() && case.is_sequence() {
        return Err(case
            .span
            .error("pairing with the baseline does not combine with `previous.`, `sorted` or `transitions`"));
    }
    if let Some(written) = case.written().find(|written| case.is_multiset() && written.expr.reads_pair()) {
        return Err(written.span.error("with `any_order`, records are selected before they are paired"));
    }
    let folds_source = |part: &Expr| matches!(part, Expr::Aggregate(Side::Source(_), ..));
    if case.by.iter().any(|by| by.expr.reads_pair()) && case.written().any(|written| written.expr.any(&folds_source)) {
        return Err(keys.error("by", "a source is folded under this `by`, and its records have no baseline to read"));
    }
    let own_only = match &case.kind {
        kind if kind.traits().is_sequence => case.kind.written(),
        _ => Vec::new(),
    };
    for written in case.elements.iter().chain(case.order_by.iter().map(|key| &key.written)).chain(own_only) {
        refuse_constant(written)?;
        if written.expr.reads_pair()
            || written.expr.any(&|part| {
                matches!(part, Expr::Aggregate(..)) || matches!(part, Expr::Field(field) if field.side != Side::Own)
            })
        {
            return Err(written.span.error("this reads only the record's own fields"));
        }
    }
    if let Some(filter) =
        case.filters().find(|filter| filter.expr.any(&|part| matches!(part, Expr::Aggregate(Side::Baseline, ..))))
    {
        return Err(filter
            .span
            .error("the baseline is folded under this very condition, so the condition cannot read the result"));
    }
    if let Some(written) =
        case.by.iter().find(|by| by.expr.reads_previous() || by.expr.any(&|part| matches!(part, Expr::Aggregate(..))))
    {
        return Err(written
            .span
            .error("`by` makes the groups that aggregates and `previous.` work in, so it cannot read them"));
    }
    Ok(())
}

/// The keys that would do nothing or make no sense in this case, each with the reason.
fn idle_keys(case: &Case) -> Vec<(&'static str, &'static str)> {
    let kind = &case.kind;
    let is_sequence = case.is_sequence();
    let has_aggregates = case.written().any(|written| written.expr.any(&|part| matches!(part, Expr::Aggregate(..))));
    let has_groups = is_sequence || has_aggregates || case.find.is_some() || kind.traits().has_groups;
    let is_whole = case.by.is_empty() && kind.traits().judges_groups;
    let is_well_formed = kind.traits().judges_form;
    let mut idle = Vec::new();
    let mut refuse = |applies: bool, key, why| idle.extend(applies.then_some((key, why)));
    for key in ["when", "find", "for", "by", "needs"] {
        refuse(is_well_formed, key, "does nothing with `well_formed`, which always judges every record");
    }
    refuse(is_well_formed && case.incidental, "incidental", "would let `well_formed` skip records with no effect");
    refuse(case.precondition && case.incidental, "incidental", "does not go with a precondition, which blocks all");
    refuse(!has_groups, "by", "does nothing here; it groups aggregates, `find`, `unique`, orders and `previous.`");
    refuse(!is_sequence, "order_by", "does nothing here; it orders `sorted`, `transitions` and `previous.`");
    refuse(is_whole, "allow", "would excuse the only violation that `overall` can have without `by`");
    if let Some(why) = kind.traits().refusal_of_allow {
        refuse(true, "allow", why);
    }
    refuse(case.is_paired(), "for", "does not combine with `unchanged`, `baseline.x` or paired()");
    idle
}

pub fn suite(suite: &Definition) -> Result<(), Invalid> {
    let mut numbers = HashMap::new();
    for (number, case) in suite.cases.iter().enumerate() {
        if numbers.insert(case.id.as_str(), number).is_some() {
            return Err(case.span.error(format!("the case id `{}` is repeated", case.id)));
        }
        if case.source.is_some() && case.source != suite.input.name && case.reads_baseline() {
            return Err(case
                .span
                .error("the baseline is an earlier main output, so a case on a source cannot read it"));
        }
        case.written().try_for_each(|written| require_keys(suite, written))?;
    }
    for (needed, span) in suite.cases.iter().flat_map(|case| &case.needs) {
        if !numbers.contains_key(needed.as_str()) {
            return Err(span.error(unknown(
                "case",
                needed,
                &suite.cases.iter().map(|case| case.id.as_str()).collect::<Vec<_>>(),
            )));
        }
    }
    suite.in_order_of_need().map(drop)
}

fn require_keys(suite: &Definition, written: &Written) -> Result<(), Invalid> {
    let mut keyless = None;
    written.expr.visit(&mut |part| {
        if let Expr::Field(Field { side: Side::Source(name), .. }) = part {
            let spec =
                suite.sources.iter().find(|source| source.name == *name).map_or(&suite.input, |source| &source.spec);
            keyless = keyless.or(spec.key.is_empty().then_some(name));
        }
    });
    keyless.map_or(Ok(()), |name| {
        Err(written.span.error(format!(
            "`{name}` has no `key` to find a record by; give it one, or use an aggregate such as {name}.max(x)"
        )))
    })
}

impl Definition {
    /// For each case, the numbers of the cases that it needs.
    pub fn needs(&self) -> Vec<Vec<usize>> {
        let numbers: HashMap<&str, usize> = self.cases.iter().map(|case| case.id.as_str()).zip(0..).collect();
        let of_case = |case: &Case| case.needs.iter().filter_map(|(id, _)| numbers.get(id.as_str()).copied()).collect();
        self.cases.iter().map(of_case).collect()
    }

    /// The numbers of the cases, each after those that it needs.
    pub fn in_order_of_need(&self) -> Result<Vec<usize>, Invalid> {
        let needs = self.needs();
        let mut waiting: Vec<usize> = needs.iter().map(Vec::len).collect();
        let mut dependents = vec![Vec::new(); needs.len()];
        needs
            .iter()
            .enumerate()
            .for_each(|(case, needed)| needed.iter().for_each(|needed| dependents[*needed].push(case)));
        let mut order: Vec<usize> = (0..needs.len()).filter(|case| waiting[*case] == 0).collect();
        let mut done = 0;
        while let Some(&ready) = order.get(done) {
            for &dependent in &dependents[ready] {
                waiting[dependent] -= 1;
                order.extend((waiting[dependent] == 0).then_some(dependent));
            }
            done += 1;
        }
        let Some(stuck) = waiting.iter().position(|count| *count > 0) else { return Ok(order) };
        // Following unmet needs for long enough ends inside the cycle.
        let next = |case: &usize| needs[*case].iter().copied().find(|needed| waiting[*needed] > 0);
        let inside = std::iter::successors(Some(stuck), next).nth(needs.len()).unwrap_or(stuck);
        let around = std::iter::successors(next(&inside), next).take_while(|case| *case != inside).take(20);
        let ids: Vec<&str> =
            [inside].into_iter().chain(around).chain([inside]).map(|case| self.cases[case].id.as_str()).collect();
        Err(self.cases[inside].needs[0]
            .1
            .error(format!("`needs` forms a cycle: {}; remove one of these", ids.join(" → "))))
    }
}
