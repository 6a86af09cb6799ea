//! Adds a run's result to its history.

use crate::engine::request::Request;
use crate::error::{Error, Result};
use crate::report::{Archive, Format, KeptRun, Report, Subject};
use crate::suite::Suite;

/// `request` is the settled one, if the run came that far.
pub fn keep_in_history(suite: &Suite, request: &Request, outcome: &Result<Report>) -> Result<()> {
    // A run of some cases says too little to be compared with.
    let is_kept = request.only.is_empty() && !request.is_sweep;
    let Some(folder) = request.history.as_deref().filter(|_| is_kept) else { return Ok(()) };
    let name = &suite.identity().name;
    let json = match outcome {
        Ok(report) => {
            request.may_go_on()?;
            report.render(Format::Json)
        }
        Err(Error::NotEvaluated(reason)) => {
            let subject = Subject::new(Some(name), &request.outputs, &suite.0.redactor());
            reason.render_for_history(Subject { run_id: request.run_id.clone(), ..subject })
        }
        Err(_) => return Ok(()),
    };

    let mut replaces = request.recall.as_ref().and_then(|recall| recall.replaces.clone());
    if outcome.is_err() {
        // A history that cannot be opened is the run's own error.
        let Ok(archive) = Archive::open(folder) else { return Ok(()) };
        let has_own_id =
            |run: &KeptRun| run.suite() == Some(name) && run.id().is_some() && run.id() == request.run_id.as_ref();
        let own = archive.runs.iter().find(|run| has_own_id(run) || Some(&run.name) == replaces.as_ref());
        // A mistyped path must not cost the report of a run that was judged.
        if own.is_some_and(|run| run.report().is_some()) {
            return Ok(());
        }
        replaces = own.map(|run| run.name.clone());
    }
    Archive::store(folder, replaces, &json)
}
