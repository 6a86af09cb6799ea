//! The mistakes that show only when keys, cases and sources are seen together.

use std::collections::{HashMap, HashSet};

use super::{Case, Definition, history};
use crate::expr::{Anchor, Expr, Field, Side, Written};
use crate::syntax::{Invalid, Mapping, unknown};
use crate::value::Path;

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
    refuse_pairing_conflicts(case, keys)?;
    require_own_fields(case)?;
    refuse_misplaced_columns(case)?;
    refuse_circular_reads(case)
}

fn has_aggregate(written: &Written) -> bool {
    written.expr.has_aggregate()
}

/// Under `columns`, each condition is about `it`, and nothing else is.
fn refuse_misplaced_columns(case: &Case) -> Result<(), Invalid> {
    if case.columns.is_empty() {
        return Ok(());
    }
    let is_column = |part: &Expr| matches!(part, Expr::Field(field) if field.anchor == Anchor::Column);
    if let Some(idle) = case.kind.written().into_iter().find(|written| !written.expr.any(&is_column)) {
        return Err(idle.span.error("under `columns`, `it` is the column, and this does not read it"));
    }
    let is_it = |part: &Expr| matches!(part, Expr::Field(field) if field.path == Path::name("it"));
    if let Some(shared) = case.filters().chain(case.grouping()).find(|written| written.expr.any(&is_it)) {
        let message = "all columns share this, so it cannot read `it`; write `it is null or …` in `each`, and \
                       if(cond, it, null) in an aggregate";
        return Err(shared.span.error(message));
    }
    Ok(())
}

fn refuse_pairing_in_sequence(case: &Case) -> Result<(), Invalid> {
    if case.is_paired() && case.is_sequence() {
        let message = "pairing with the baseline does not combine with `previous.`, `sorted` or `transitions`";
        return Err(case.span.error(message));
    }
    Ok(())
}

fn refuse_pairing_conflicts(case: &Case, keys: &Mapping<'_>) -> Result<(), Invalid> {
    refuse_pairing_in_sequence(case)?;
    if case.is_multiset()
        && let Some(written) = case.written().find(|written| written.expr.reads_pair())
    {
        return Err(written.span.error("with `any_order`, records are selected before they are paired"));
    }
    let folds_source = |part: &Expr| matches!(part, Expr::Aggregate(Side::Source(_), ..));
    if case.grouping().any(|by| by.expr.reads_pair()) && case.written().any(|written| written.expr.any(&folds_source)) {
        return Err(keys.error("by", "a source is folded under this `by`, and its records have no baseline to read"));
    }
    Ok(())
}

/// `for`, `order_by` and the keys of a sequence are read before a record meets any other.
fn require_own_fields(case: &Case) -> Result<(), Invalid> {
    let order = case.order_by.iter().map(|key| &key.written);
    let sequence = if case.kind.traits().is_sequence { case.kind.written() } else { Vec::new() };
    let is_foreign_field = |part: &Expr| matches!(part, Expr::Field(field) if field.side != Side::Own);
    for written in case.elements.iter().chain(order).chain(sequence) {
        refuse_constant(written)?;
        if written.expr.reads_pair() || has_aggregate(written) || written.expr.any(&is_foreign_field) {
            return Err(written.span.error("this reads only the record's own fields"));
        }
    }
    Ok(())
}

/// Refuses a filter or a `by` that reads a result which depends on it.
fn refuse_circular_reads(case: &Case) -> Result<(), Invalid> {
    let folds_baseline = |part: &Expr| matches!(part, Expr::Aggregate(Side::Baseline, ..));
    if let Some(filter) = case.filters().find(|filter| filter.expr.any(&folds_baseline)) {
        let message = "the baseline is folded under this very condition, so the condition cannot read the result";
        return Err(filter.span.error(message));
    }
    let folds_own = |part: &Expr| matches!(part, Expr::Aggregate(Side::Own, ..));
    if let Some(filter) = case.filters().find(|filter| filter.expr.any(&folds_own)) {
        let message = "the records are folded under this very condition, so it cannot read the result; move it \
                       into `each`, as in `not (…) or …`";
        return Err(filter.span.error(message));
    }
    if let Some(by) = case.grouping().find(|by| by.expr.reads_previous() || has_aggregate(by)) {
        let message =
            "`by` and `per` make the groups that aggregates and `previous.` work in, so they cannot read those";
        return Err(by.span.error(message));
    }
    Ok(())
}

/// The keys that would do nothing or make no sense in this case, each with the reason.
fn idle_keys(case: &Case) -> Vec<(&'static str, &'static str)> {
    let kind = &case.kind;
    let is_sequence = case.is_sequence();
    let has_aggregates = case.written().any(has_aggregate);
    let has_groups = is_sequence || has_aggregates || case.find.is_some() || kind.traits().has_groups;
    let is_whole = case.by.is_empty() && kind.traits().judges_groups;
    let is_well_formed = kind.traits().judges_form;

    let mut idle = Vec::new();
    let mut refuse = |applies: bool, key, why| {
        if applies {
            idle.push((key, why));
        }
    };
    for key in ["when", "find", "for", "by", "needs"] {
        refuse(is_well_formed, key, "does nothing with `well_formed`, which always judges every record");
    }
    for key in ["when", "find", "for"] {
        refuse(
            kind.traits().compares_shapes,
            key,
            "does nothing with `same_as`, which compares the fields of all records",
        );
    }
    let folds_groups = case.written().any(|written| written.expr.any(&Expr::folds_groups));
    refuse(!folds_groups, "per", "does nothing here; it makes groups for the aggregates in `overall` to fold");
    refuse(kind.with_conditions(Vec::new()).is_none(), "columns", "goes with `each` and `overall`");
    refuse(case.elements.is_some(), "columns", "does not combine with `for`, since `it` would mean two things");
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
    let mut ids = HashSet::new();
    for case in &suite.cases {
        if !ids.insert(case.id.as_str()) {
            return Err(case.span.error(format!("the case id `{}` is repeated", case.id)));
        }
        if case.source.is_some() && case.source != suite.input.name && case.reads_baseline() {
            let message = "the baseline is an earlier main output, so a case on a source cannot read it";
            return Err(case.span.error(message));
        }
        for written in case.written() {
            require_keys(suite, written)?;
        }
    }

    for case in suite.gauges.iter().map(|gauge| &gauge.case) {
        refuse_pairing_in_sequence(case)?;
        case.written().try_for_each(|written| require_keys(suite, written))?;
    }

    if suite.history.is_some() {
        let metrics: Vec<&str> = suite.gauges.iter().map(|gauge| gauge.metric.as_str()).collect();
        suite.all_cases().try_for_each(|case| history::require_metrics(case, &metrics))?;
    }

    for (needed, span) in suite.cases.iter().flat_map(|case| &case.needs) {
        if !ids.contains(needed.as_str()) {
            let known: Vec<&str> = suite.cases.iter().map(|case| case.id.as_str()).collect();
            return Err(span.error(unknown("case", needed, &known)));
        }
    }
    suite.in_order_of_need()?;
    Ok(())
}

fn require_keys(suite: &Definition, written: &Written) -> Result<(), Invalid> {
    let mut keyless = None;
    written.expr.visit(&mut |part| {
        if let Expr::Field(Field { side: Side::Source(name), .. }) = part {
            let source = suite.sources.iter().find(|source| source.name == *name);
            let spec = source.map_or(&suite.input, |source| &source.spec);
            if spec.key.is_empty() && keyless.is_none() {
                keyless = Some(name);
            }
        }
    });
    let Some(name) = keyless else { return Ok(()) };
    let message =
        format!("`{name}` has no `key` to find a record by; give it one, or use an aggregate such as {name}.max(x)");
    Err(written.span.error(message))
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
        for (case, needed_cases) in needs.iter().enumerate() {
            for &needed in needed_cases {
                dependents[needed].push(case);
            }
        }

        // Kahn's algorithm, in which `order` is also the queue.
        let mut order: Vec<usize> = (0..needs.len()).filter(|case| waiting[*case] == 0).collect();
        let mut done = 0;
        while let Some(&ready) = order.get(done) {
            for &dependent in &dependents[ready] {
                waiting[dependent] -= 1;
                if waiting[dependent] == 0 {
                    order.push(dependent);
                }
            }
            done += 1;
        }
        match waiting.iter().position(|count| *count > 0) {
            Some(stuck) => Err(self.cycle_error(stuck, &needs, &waiting)),
            None => Ok(order),
        }
    }

    /// Names the cycle that holds up the case `stuck`. `waiting` counts each case's unmet needs.
    fn cycle_error(&self, stuck: usize, needs: &[Vec<usize>], waiting: &[usize]) -> Invalid {
        // Following unmet needs for long enough ends inside the cycle.
        let next = |case: &usize| needs[*case].iter().copied().find(|needed| waiting[*needed] > 0);
        let inside = std::iter::successors(Some(stuck), next).nth(needs.len()).unwrap_or(stuck);
        let around = std::iter::successors(next(&inside), next).take_while(|case| *case != inside).take(20);
        let cycle = [inside].into_iter().chain(around).chain([inside]);
        let ids: Vec<&str> = cycle.map(|case| self.cases[case].id.as_str()).collect();

        let (_, span) = &self.cases[inside].needs[0];
        span.error(format!("`needs` forms a cycle: {}; remove one of these", ids.join(" → ")))
    }
}
