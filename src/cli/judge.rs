//! `check` and `diff`, and the report files that they keep true.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::{Check, Diff, Reporting, by_name};
use super::terminal::{print, supervise, wants_colour};
use crate::destinations::Protected;
use crate::report::Export;
use crate::store::write_atomically;
use crate::{Code, Error, Format, PinPolicy, Reason, Report, Request, Result, Suite};

pub fn check(options: Check) -> Result<u8> {
    let pin = match (options.require_pin, options.ignore_pin) {
        (true, _) => PinPolicy::Require,
        (_, true) => PinPolicy::Ignore,
        _ => PinPolicy::Honour,
    };
    let (request, mut protected) =
        (Request { only: options.only, pin, ..options.limits.request(options.outputs) }, Protected::default());
    let suite = protected.load_suite(&options.suite, &request.outputs);
    let (request, given) = options.context.add_to(request);
    judge(given.and(suite), request, protected, options.reporting)
}

pub fn diff(options: Diff) -> Result<u8> {
    let suite = diff_suite(&options);
    let request = Request {
        baseline: Some(options.baseline),
        pin: PinPolicy::BytesOnly,
        ..options.limits.request(vec![options.output])
    };
    judge(suite, request, Protected::default(), options.reporting)
}

fn diff_suite(options: &Diff) -> Result<Suite> {
    let within = by_name("--within", &options.within)?;
    let case = json!({"id": "unchanged", "unchanged": {"within": within}});
    let mut suite = json!({"suite": "diff", "version": "1", "input": {}, "cases": [case]});
    if !options.key.is_empty() {
        suite["input"]["key"] = json!(options.key);
    }
    if !options.except.is_empty() {
        suite["cases"][0]["unchanged"]["except"] = json!(options.except);
    }
    // There is no file to quote, so only the first line of a complaint makes sense.
    Suite::parse(&suite.to_string(), "")
        .map_err(|error| Error::InvalidSuite(error.to_string().lines().next().unwrap_or_default().to_owned()))
}

fn judge(suite: Result<Suite>, request: Request, mut protected: Protected, reporting: Reporting) -> Result<u8> {
    let request = Request { examples: reporting.examples, violations: reporting.violations, ..request };
    protected.add_inputs(suite.as_ref().ok(), &request);
    // Each destination is reset even if another is refused, so that no old pass survives.
    let opened: Vec<Result<ReportFile>> =
        reporting.reports.iter().map(|path| ReportFile::start(path, &mut protected)).collect();
    request.violations.iter().try_for_each(|path| {
        Export::of_path(path).and_then(|_| protected.claim(path))?;
        write_file(path, "")
    })?;
    let files = opened.into_iter().collect::<Result<Vec<_>>>()?;
    let outcome = suite.and_then(|suite| supervise(request, move |request| crate::check(&suite, request)));
    files.iter().try_for_each(|file| file.finish(&outcome))?;
    let report = outcome?;
    print(&if reporting.format == Format::Text && wants_colour() {
        report.render_in_colour()
    } else {
        report.render(reporting.format)
    })?;
    Ok(report.verdict.exit_code())
}

/// After arguments that cannot be parsed, it is not known what the inputs are. So a `--report` file is
/// replaced only if it is plainly an earlier report, and no other argument names it.
pub fn void_old_reports(arguments: &[OsString]) {
    const SIGNS: [&str; 5] =
        ["\"verdict\": ", " · digest ", "<testsuites name=\"regcheck\"", "data-verdict=", "regcheck_verdict"];
    let words: Vec<&str> =
        arguments.iter().filter_map(|argument| argument.to_str()).flat_map(|word| word.splitn(2, '=')).collect();
    let named_once = |path: &&str| words.iter().filter(|word| *word == path).count() == 1;
    for path in
        words.windows(2).filter(|pair| pair[0] == "--report").map(|pair| pair[1]).filter(named_once).map(Path::new)
    {
        if path.is_file()
            && std::fs::read_to_string(path).is_ok_and(|text| SIGNS.iter().any(|sign| text.contains(sign)))
        {
            let _ = ReportFile::start(path, &mut Protected::default());
        }
    }
}

/// A report file that says `not_evaluated` until the result replaces it.
pub struct ReportFile {
    path: PathBuf,
    format: Format,
}

impl ReportFile {
    pub fn start(path: &Path, protected: &mut Protected) -> Result<ReportFile> {
        let unknown = || {
            Error::Usage(format!("{}: a report file ends in .json, .xml, .md, .html, .prom or .txt", path.display()))
        };
        let file = ReportFile { path: path.to_owned(), format: Format::of_path(path).ok_or_else(unknown)? };
        protected.claim(path)?;
        let reason = Reason { code: Code::NotFinished, message: "the run has not finished".into() };
        file.write(&reason.render(file.format)).map(|()| file)
    }

    fn write(&self, text: &str) -> Result<()> {
        write_file(&self.path, text)
    }

    pub fn finish(&self, outcome: &Result<Report>) -> Result<()> {
        self.write(
            &outcome
                .as_ref()
                .map_or_else(|error| error.reason().render(self.format), |report| report.render(self.format)),
        )
    }
}

fn write_file(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, |file| file.write_all(text.as_bytes()))
        .map_err(|cause| Error::Write(format!("cannot write {}: {cause}", path.display())))
}
