//! `check` and `diff`.

use std::path::PathBuf;

use serde_json::{Map, Value as Json, json};

use super::args::{Check, Diff, Reporting, by_name};
use super::terminal::{print, wants_colour, with_progress};
use crate::ad_hoc::{DiffSettings, InputSettings};
use crate::destinations::{self, Protected, ReportFile};
use crate::report::Subject;
use crate::supervise::{supervise, within_timeout};
use crate::{Format, Job, PinPolicy, Reason, Request, Result, Suite};

pub fn check(options: Check) -> Result<u8> {
    let pin = match (options.require_pin, options.ignore_pin) {
        (true, _) => PinPolicy::Require,
        (_, true) => PinPolicy::Ignore,
        _ => PinPolicy::Honour,
    };
    let request = Request {
        only: options.only,
        pin,
        stdin_format: options.stdin_format,
        ..options.limits.request(options.outputs)
    };
    let request = options.context.add_to(request);
    let named = [options.context.paths(), vec![options.suite.clone()]].concat();
    let load = move |protected: &mut Protected, request: &Request| {
        let suite = protected.load_suite(&options.suite, &request.outputs);
        options.context.refuse_contradictions().and(suite)
    };
    judge(request, named, options.reporting, load)
}

pub fn diff(options: Diff) -> Result<u8> {
    let suite = diff_suite(&options);
    let request = Request {
        baseline: Some(options.baseline),
        pin: PinPolicy::BytesOnly,
        ..options.limits.request(vec![options.output])
    };
    judge(request, Vec::new(), options.reporting, |_, _| suite)
}

fn diff_suite(options: &Diff) -> Result<Suite> {
    let lists = |flag: &str, pairs: &[(String, String)]| -> Result<Json> {
        let split = |(field, list): (String, String)| (field, Json::from_iter(list.split(',').map(str::trim)));
        Ok(by_name(flag, pairs)?.into_iter().map(split).collect())
    };
    let mut settings = Map::new();
    settings.insert("within".into(), json!(by_name("--within", &options.within)?));
    settings.insert("except".into(), json!(options.except));
    settings.insert("match".into(), lists("--match", &options.matched)?);
    settings.insert("ignore".into(), lists("--ignore", &options.ignore)?);
    settings.insert("as_json".into(), json!(options.as_json));
    settings.insert("renamed".into(), json!(by_name("--renamed", &options.renamed)?));
    settings.extend(options.missing.iter().map(|word| ("missing".into(), json!(word))));
    let input = InputSettings::from_arguments(&options.input.settings);
    DiffSettings { key: options.key.clone(), options: settings, input }.suite()
}

/// `named` are the paths among the arguments that the request may not hold.
fn judge(
    request: Request,
    named: Vec<PathBuf>,
    reporting: Reporting,
    load: impl FnOnce(&mut Protected, &Request) -> Result<Suite> + Send + 'static,
) -> Result<u8> {
    let Reporting { examples, violations, rejects, slices, .. } = reporting;
    let request = Request { examples, violations, rejects, slices, ..request }.start();
    let (suite, mut protected) = prepare(&request, &named, &reporting.reports, load)?;
    let subject = match &suite {
        Ok(suite) => Subject::new(Some(&suite.identity().name), &request.outputs, &suite.0.redactor()),
        Err(_) => Subject::of_unknown_suite(&request.outputs),
    };

    let subject = Subject { run_id: request.run_id.clone(), ..subject };

    // Each destination is reset even if another is refused, so that no old pass survives.
    let start = |path: &PathBuf| ReportFile::start(path, &subject, &mut protected);
    let files: Vec<Result<ReportFile>> = reporting.reports.iter().map(start).collect();
    destinations::start_exports(&request, &mut protected)?;
    let files = files.into_iter().collect::<Result<Vec<_>>>()?;

    let outcome = suite.and_then(|suite| with_progress(&request, move |request| Job::judge(&suite, request)));
    let (pipes, files): (Vec<_>, Vec<_>) = files.into_iter().partition(ReportFile::is_pipe);
    for file in &files {
        file.finish(&outcome)?;
    }
    for pipe in pipes {
        let outcome = outcome.clone();
        within_timeout(&request, move |_| pipe.finish(&outcome))?;
    }
    let report = outcome?;
    let is_coloured = reporting.format == Format::Text && wants_colour();
    print(&if is_coloured { report.render_in_colour() } else { report.render(reporting.format) })?;
    Ok(report.verdict.exit_code())
}

/// Loads the suite, and finds all that must not be written. If that is slow, old reports do not wait for it.
fn prepare(
    request: &Request,
    named: &[PathBuf],
    reports: &[PathBuf],
    load: impl FnOnce(&mut Protected, &Request) -> Result<Suite> + Send + 'static,
) -> Result<(Result<Suite>, Protected)> {
    let has_destinations = !reports.is_empty() || request.has_destinations();
    let own_named = named.to_vec();
    let work = move |request: &Request| {
        let mut protected = Protected::default();
        let suite = load(&mut protected, request);
        if has_destinations {
            protected.add_paths(own_named.iter().filter(|path| !path.is_dir()).map(PathBuf::as_path));
            protected.add_run(suite.as_ref().ok(), request);
        }
        Ok((suite, protected))
    };
    let withdraw = |reason: &Reason| {
        let mut protected = Protected::default();
        protected.add_names(named.iter().chain(&request.outputs).chain(&request.baseline).map(PathBuf::as_path));
        for path in reports {
            ReportFile::withdraw(path, reason, &Subject::of_unknown_suite(&request.outputs), &protected);
        }
    };
    let mut is_withdrawn = false;
    let tick = || {
        if !is_withdrawn {
            withdraw(&ReportFile::not_finished());
            is_withdrawn = true;
        }
    };
    supervise(request, tick, work).inspect_err(|error| withdraw(&error.reason()))
}
