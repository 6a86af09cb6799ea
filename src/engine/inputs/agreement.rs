//! Holds the suite, the run id and the params against the output's pins, and takes from them what was not given.

use std::collections::BTreeMap;

use crate::artifact::Artifact;
use crate::artifact::pin::{self, Pin, PinnedSuite};
use crate::artifact::pin_search::{FoundPin, Relation};
use crate::engine::request::{PinPolicy, Request};
use crate::error::{Code, Error, Result};
use crate::store::Location;
use crate::suite::Definition;

/// A pin's entry for the suite that is being run.
pub struct Entry {
    pub location: Location,
    /// The folder that its paths start from.
    pub folder: Location,
    pub suite: PinnedSuite,
}

/// What the request and the pins that were met so far agree on.
pub struct Agreement<'r> {
    suite: &'r Definition,
    request: &'r Request,
    pub run_id: Option<String>,
    pub params: BTreeMap<String, String>,
}

impl<'r> Agreement<'r> {
    pub fn new(suite: &'r Definition, request: &'r Request) -> Agreement<'r> {
        Agreement { suite, request, run_id: request.run_id.clone(), params: request.given_params() }
    }

    pub fn requires_pin(&self) -> bool {
        match self.request.pin {
            PinPolicy::Require => true,
            PinPolicy::Honour | PinPolicy::BytesOnly => self.suite.require_pin,
            PinPolicy::Ignore => false,
        }
    }

    /// The entry in the pin of the output as it is named.
    pub fn own_entry(&mut self, output: &Artifact) -> Result<Option<Entry>> {
        if self.request.pin == PinPolicy::Ignore {
            return Ok(None);
        }
        let Some(pin) = output.read_pin()? else { return Ok(None) };
        match (pin.table_version, output.version) {
            (pinned, judged) if pinned == judged => self.entry(output, &pin).map(Some),
            // Another version of a table is another output.
            (Some(_), Some(_)) if !self.requires_pin() => Ok(None),
            (Some(pinned), _) => {
                Err(pin::mismatch(&output.pin_location(), format!("it is for version {pinned} of a Delta table")))
            }
            (None, _) => Err(pin::mismatch(&output.pin_location(), "it is not for a Delta table")),
        }
    }

    /// The entries in the pins that were found elsewhere, each with the number of files that it vouches for.
    ///
    /// The pin of a larger or smaller output that does not list the suite binds only the bytes.
    pub fn found_entries(&mut self, found: &[FoundPin]) -> Result<Vec<(Entry, usize)>> {
        let binds_suite = |found: &&FoundPin| {
            let is_listed = found.pin.suite_named(&self.suite.identity.name).is_some();
            is_listed
                || found.relation == Relation::Own
                || self.requires_pin()
                || self.request.pin == PinPolicy::BytesOnly
        };
        let binding: Vec<&FoundPin> = found.iter().filter(binds_suite).collect();
        let is_many_runs = self.is_many_runs(&binding);
        let mut entries = Vec::new();
        for found in binding {
            if is_many_runs && found.relation == Relation::Inside {
                Agreement::new(self.suite, self.request).entry(&found.artifact, &found.pin)?;
                continue;
            }
            let mut entry = self.entry(&found.artifact, &found.pin)?;
            let is_same_output = found.relation != Relation::Inside && found.is_covered() && found.unlisted.is_empty();
            if !is_same_output {
                entry.suite.baseline = None;
            }
            if found.relation != Relation::Own {
                entry.suite.sources.retain(|_, source| source.location.is_some());
            }
            entries.push((entry, found.listed.len()));
        }
        Ok(entries)
    }

    /// A folder may gather what several runs wrote and pinned. No one of them then speaks for it.
    fn is_many_runs(&self, found: &[&FoundPin]) -> bool {
        let name = &self.suite.identity.name;
        let is_same_run = |left: &Pin, right: &Pin| {
            let params = |pin: &Pin| pin.suite_named(name).map(|suite| suite.params.clone());
            left.run_id == right.run_id && params(left) == params(right)
        };
        !self.requires_pin() && found.windows(2).any(|pair| !is_same_run(&pair[0].pin, &pair[1].pin))
    }

    fn entry(&mut self, pinned: &Artifact, pin: &Pin) -> Result<Entry> {
        let location = pinned.pin_location();
        let suite = match self.request.pin {
            PinPolicy::BytesOnly => PinnedSuite { baseline: None, sources: BTreeMap::new(), ..pin.suites[0].clone() },
            _ => self.agree_with(pin).map_err(|what| pin::mismatch(&location, what))?.clone(),
        };
        Ok(Entry { location, folder: pinned.folder(), suite })
    }

    fn agree_with<'p>(&mut self, pin: &'p Pin) -> Result<&'p PinnedSuite, String> {
        let pinned = self.pinned_suite(pin)?;
        match (&pin.run_id, &self.run_id) {
            (Some(pinned), Some(wanted)) if pinned != wanted => {
                return Err(format!("it is for the run {pinned}, not {wanted}"));
            }
            (Some(pinned), _) => self.run_id = Some(pinned.clone()),
            (None, _) if self.requires_pin() && self.request.run_id.is_some() => {
                return Err("it has no run id, so it may be an earlier run's; give one when you pin".into());
            }
            (None, _) => {}
        }
        for (name, value) in pinned.params.iter().filter(|(_, value)| !value.trim().is_empty()) {
            if self.params.entry(name.clone()).or_insert_with(|| value.clone()) != value {
                return Err(format!("it sets the param {name} to {value}"));
            }
        }
        Ok(pinned)
    }

    fn pinned_suite<'p>(&self, pin: &'p Pin) -> Result<&'p PinnedSuite, String> {
        let identity = &self.suite.identity;
        match pin.suite_named(&identity.name) {
            Some(pinned) if pinned.sha256 == identity.sha256 && pinned.version == identity.version => Ok(pinned),
            Some(pinned) => Err(format!(
                "it is for {} {} with the digest {:.12}, and this is {} with {:.12}; use the pinned suite, or --ignore-pin",
                pinned.name, pinned.version, pinned.sha256, identity.version, identity.sha256
            )),
            None => Err(format!(
                "it does not list the suite {}; add that with `regcheck pin`, or use --ignore-pin",
                identity.name
            )),
        }
    }
}

pub fn no_pin(output: &Artifact) -> Error {
    Code::PinMissing.because(format!(
        "{}: a pin is required, and {} does not exist",
        output.location,
        output.pin_location()
    ))
}
