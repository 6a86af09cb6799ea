//! Which cases a fault can reach. It may name too many, and never too few.

use crate::error::{Error, Result};
use crate::json::Query;
use crate::report::Fault;
use crate::snapshot::Damage;
use crate::suite::{Case, Definition, Origin};
use crate::value::Path;

pub fn cases<'s>(suite: &'s Definition, damage: &Damage) -> Vec<&'s Case> {
    let Damage::Field(damage) = damage else { return suite.cases.iter().collect() };
    let field = &damage.path;
    // A field that the settings name is missed by any case once it is gone.
    let named = suite.input.key.iter().chain(suite.input.read.cells.typed_paths.iter().map(|(path, _)| path));
    if damage.fault == Fault::Dropped && named.into_iter().any(|path| path.overlaps(field)) {
        return suite.cases.iter().collect();
    }
    let any_reads = suite.cases.iter().any(|case| reads(suite, case, field));
    suite.cases.iter().filter(|case| reads(suite, case, field) || any_reads && !case.needs.is_empty()).collect()
}

fn reads(suite: &Definition, case: &Case, field: &Path) -> bool {
    let reads_whole_records = case.kind.written().is_empty() || !case.columns.is_empty();
    let reads_by_name = suite.input.name.as_ref().is_some_and(|name| case.reads_source(name));
    let key = suite.input.key.iter().filter(|_| case.is_paired() || reads_by_name);
    let joined =
        suite.sources.iter().filter(|source| case.reads_source(&source.name)).flat_map(|source| &source.joins_on);
    let mut written = case.written().flat_map(|written| written.expr.reads(None));
    reads_whole_records
        || key.chain(joined).any(|path| path.overlaps(field))
        || written.any(|read| read.path.overlaps(field))
}

/// Damage is done to records that have been read. What reads the same bytes before that, or apart from it, would not see it.
pub fn refuse_second_ways_in(suite: &Definition) -> Result<()> {
    let own = match suite.input.read.records.as_ref().map(Query::as_path) {
        Some(None) => {
            let advice = "an audit cannot apply the filter in `input.records` to damaged records; select with `when`";
            return Err(Error::Usage(advice.into()));
        }
        path => path.flatten().unwrap_or_default(),
    };
    for view in suite.sources.iter().filter(|source| matches!(source.origin, Origin::View)) {
        let start = view.spec.read.records.as_ref().map(|query| query.split_names().0).unwrap_or_default();
        let sees_records = |case: &Case| {
            let is_on_view = case.source.as_ref() == Some(&view.name);
            let mut reads = case.written().flat_map(|written| written.expr.reads(None));
            start.is_within(&own)
                || is_on_view && case.kind.written().is_empty() && start.overlaps(&own)
                || reads.any(|read| start.join(&read.path.0).overlaps(&own))
        };
        if let Some(case) = suite.cases.iter().find(|case| case.reads_source(&view.name) && sees_records(case)) {
            return Err(Error::Usage(format!(
                "the case {} reads the output's records through the view {}, which an audit cannot damage; to read them \
                 as a table, give the output an `input.name`",
                case.id, view.name
            )));
        }
    }
    Ok(())
}
