//! `audit`.

use super::args::Audit;
use super::terminal::{print, with_progress_in};
use crate::{Error, Format, PinPolicy, Request, Result};

pub fn run(options: Audit) -> Result<u8> {
    let Audit { suite, format, save, require, .. } = options;
    let no_format = || Error::Usage("an audit is text, json or html".into());
    if !matches!(format, Format::Text | Format::Json | Format::Html) {
        return Err(no_format());
    }
    options.context.refuse_contradictions()?;
    let pin = if options.ignore_pin { PinPolicy::Ignore } else { PinPolicy::Honour };
    let request = Request { pin, stdin_format: options.stdin_format, ..options.limits.request(options.outputs) };
    let audit = with_progress_in("{percent}%", &options.context.add_to(request), move |request| {
        crate::audit(&crate::suite_for(suite, request)?, request, save.as_deref())
    })?;
    print(&audit.render(format).ok_or_else(no_format)?)?;

    let falls_short =
        |percent: f64| audit.faults.is_empty() || 100.0 * (audit.caught() as f64) < percent * audit.faults.len() as f64;
    Ok(u8::from(require.is_some_and(falls_short)))
}
