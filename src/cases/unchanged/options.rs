//! The options of `unchanged`.

use std::sync::Arc;

use super::ignored::Ignored;
use super::renamed::{Renamer, Renaming};
use super::rules::{Mark, Rules};
use super::selector::Selector;
use crate::expr::parse_path;
use crate::syntax::{Content, Invalid, Mapping, Node, Span};
use crate::value::compare::Tolerance;
use crate::value::pack::Owned;
use crate::value::{Arena, Number, Path, Step, Value};

#[derive(Clone)]
pub struct Options {
    pub(super) span: Span,
    only: Vec<Selector>,
    pub(super) except: Vec<Selector>,
    /// With no path, the tolerance is for all numbers.
    pub(super) within: Vec<(Option<Selector>, Bound)>,
    unordered: Vec<Selector>,
    /// Each list, and the fields of its elements' key.
    matched: Vec<(Selector, Vec<Path>)>,
    ignored: Vec<(Selector, Ignored)>,
    pub(super) as_json: Vec<Selector>,
    pub(super) renamed: Vec<Renaming>,
    renamer: Option<Arc<Renamer>>,
    pub(super) missing_is_null: bool,
    pub(super) allows_new: bool,
    pub(super) allows_lost: bool,
    pub any_order: bool,
}

/// A tolerance: amounts such as `0.01`, `2%` or `:param`, of which the widest counts.
#[derive(Clone)]
pub struct Bound {
    amounts: Vec<String>,
    absolute: Option<Owned>,
    relative: Option<Owned>,
}

impl Bound {
    fn new(amounts: Vec<String>) -> Option<Bound> {
        let arena = Arena::new();
        let mut widest = [None::<Number<'_>>; 2];
        for amount in amounts.iter().filter(|amount| !amount.starts_with(':')) {
            let (digits, scale) = amount.trim().strip_suffix('%').map_or((amount.as_str(), 0), |digits| (digits, 2));
            let number =
                Number::parse(digits.trim()).filter(|number| number.sign().is_some_and(|sign| sign.is_ge()))?;
            let number = number.times(Number::Small { mantissa: 1, scale }, &arena).ok()?;
            let place = &mut widest[usize::from(scale > 0)];
            *place = place.filter(|other| other.compare(number).is_some_and(|order| order.is_gt())).or(Some(number));
        }
        let [absolute, relative] = widest.map(|number| number.map(|number| Owned::new(Value::Number(number))));
        Some(Bound { amounts, absolute, relative })
    }

    #[inline]
    pub(super) fn tolerance<'a>(&'a self, numbers_only: bool, arena: &'a Arena) -> Tolerance<'a> {
        let number = |bound: &'a Option<Owned>| bound.as_ref()?.get(arena).number().ok();
        Tolerance { absolute: number(&self.absolute), relative: number(&self.relative), numbers_only }
    }
}

/// Reads a mapping from paths to settings. `example` shows one.
fn by_path<T>(
    node: &Node,
    example: &str,
    read: impl Fn(&Node, &Node) -> Result<T, Invalid>,
) -> Result<Vec<T>, Invalid> {
    let entries = node.entries().map_err(|error| error.help(format!("name the field, as in `{example}`")))?;
    entries.iter().map(|(field, setting)| read(field, setting)).collect()
}

fn matching(list: &Node, key: &Node) -> Result<(Selector, Vec<Path>), Invalid> {
    let field = |node: &Node| parse_path(node.text()?).map_err(|message| node.span.error(message));
    Ok((Selector::parse(list)?.as_list(), key.each(field)?))
}

fn ignoring(field: &Node, differences: &Node) -> Result<(Selector, Ignored), Invalid> {
    let selector = if field.text()? == "*" { Selector::default() } else { Selector::parse(field)? };
    Ok((selector, Ignored::parse(differences)?))
}

fn missing(node: &Node) -> Result<bool, Invalid> {
    if node.text().is_ok_and(|text| text == "null") {
        Ok(true)
    } else {
        Err(node.span.error("the only value here is `null`"))
    }
}

fn allowance(node: &Node) -> Result<bool, Invalid> {
    if node.text()? == "allow" { Ok(true) } else { Err(node.span.error("the only value here is `allow`")) }
}

fn tolerances(node: &Node, params: &[&str]) -> Result<Vec<(Option<Selector>, Bound)>, Invalid> {
    let amount = |node: &Node| match node.text()?.strip_prefix(':') {
        Some(name) if !params.contains(&name) => Err(node.span.error(crate::syntax::unknown("param", name, params))),
        _ => node.string(),
    };
    let entries = node
        .entries()
        .map_err(|error| error.help("name the field, as in `within: {score: 0.01}`, or use \"*\" for all numbers"))?;
    let entries = entries.iter().map(|(field, amounts)| {
        let bound = Bound::new(amounts.each(amount)?)
            .ok_or_else(|| amounts.span.error("a tolerance is a number or a percentage, and is not negative"))?;
        Ok((if field.text()? == "*" { None } else { Some(Selector::parse(field)?) }, bound))
    });
    entries.collect()
}

impl Options {
    #[rustfmt::skip]
    pub const KEYS: [&str; 12] = [
        "only", "except", "within", "unordered", "match", "ignore", "as_json", "renamed", "missing", "new_records",
        "lost_records", "any_order",
    ];

    pub fn parse(node: &Node, params: &[&str]) -> Result<Options, Invalid> {
        let no_keys = Node { content: Content::Map(Vec::new()), span: node.span.clone() };
        let keys = match node.content {
            Content::Map(_) => Mapping::new(node, &Options::KEYS)?,
            _ if node.boolean()? => Mapping::new(&no_keys, &[])?,
            _ => return Err(node.span.error("`unchanged: false` asserts nothing")),
        };
        let renamed = keys
            .read("renamed", |node| by_path(node, "renamed: {amount: money}", Renaming::parse))?
            .unwrap_or_default();
        let options = Options {
            span: node.span.clone(),
            only: keys.each("only", Selector::parse)?,
            except: keys.each("except", Selector::parse)?,
            within: keys.read("within", |node| tolerances(node, params))?.unwrap_or_default(),
            unordered: keys.each("unordered", Selector::parse)?,
            matched: keys.read("match", |node| by_path(node, "match: {items: sku}", matching))?.unwrap_or_default(),
            ignored: keys
                .read("ignore", |node| by_path(node, "ignore: {answer: [case, spaces]}", ignoring))?
                .unwrap_or_default(),
            as_json: keys.each("as_json", Selector::parse)?,
            renamer: (!renamed.is_empty()).then(|| Arc::new(Renamer::new(&renamed))),
            renamed,
            missing_is_null: keys.read("missing", missing)?.unwrap_or(false),
            allows_new: keys.read("new_records", allowance)?.unwrap_or(false),
            allows_lost: keys.read("lost_records", allowance)?.unwrap_or(false),
            any_order: keys.flag("any_order")?,
        };
        options.contradiction().map_or(Ok(options), |(key, message)| Err(keys.error(key, message)))
    }

    fn contradiction(&self) -> Option<(&'static str, &'static str)> {
        let mut tolerated = self.within.iter().filter_map(|(path, _)| path.as_ref()?.plain());
        let exceptions = Rules::of_marks(self.except.iter().map(|field| (field.clone(), Mark::Excepted)).collect());
        let is_left_out = |chosen: &Selector| exceptions.start().at(&Vec::from_iter(chosen.steps().cloned())).is_none();
        let is_inside = |inner: &Selector, outer: &Selector, is_next: fn(&Step) -> bool| {
            let rest = inner.plain().zip(outer.plain()).and_then(|(inner, outer)| inner.0.strip_prefix(&outer.0[..]));
            rest.and_then(<[Step]>::first).is_some_and(is_next)
        };
        let is_placed = |field: &Selector| {
            self.matched.iter().any(|(list, _)| is_inside(field, list, |step| matches!(step, Step::Index(_))))
        };
        let is_in_text =
            |renaming: &Renaming| self.as_json.iter().any(|text| is_inside(&renaming.field(), text, |_| true));
        if self.any_order && !self.within.is_empty()
            || tolerated.any(|path| self.unordered.iter().filter_map(Selector::plain).any(|list| path.is_within(list)))
        {
            Some(("within", "a multiset takes no tolerance, so this does not go with `any_order` or `unordered`"))
        } else if self.any_order && self.allows_new && self.allows_lost {
            Some(("any_order", "a multiset that may gain and lose records asserts nothing"))
        } else if !self.only.is_empty() && self.only.iter().all(is_left_out)
            || self.except.contains(&Selector::default())
        {
            Some(("except", "this leaves nothing to compare"))
        } else if self.marks().iter().any(|(field, _)| is_placed(field)) {
            Some(("match", "the elements of a matched list have no fixed position; write `[*]` in the other paths"))
        } else if self.renamed.iter().any(is_in_text) {
            Some(("renamed", "a name inside a text under `as_json` cannot be renamed"))
        } else {
            None
        }
    }

    pub fn params(&self) -> impl Iterator<Item = &str> {
        self.within.iter().flat_map(|(_, bound)| &bound.amounts).filter_map(|amount| amount.strip_prefix(':'))
    }

    /// The options with each param's value in its place, or `None` if one of those is no tolerance.
    pub fn with_params(&self, value_of: impl Fn(&str) -> Option<String>) -> Option<Options> {
        let mut options = self.clone();
        for (_, bound) in &mut options.within {
            let amounts =
                bound.amounts.iter().map(|amount| amount.strip_prefix(':').map_or(Some(amount.clone()), &value_of));
            *bound = Bound::new(amounts.collect::<Option<_>>()?)?;
        }
        Some(options)
    }

    /// What each option says, and of which places.
    pub(super) fn marks(&self) -> Vec<(Selector, Mark)> {
        let mut marks = Vec::new();
        marks.extend(self.only.iter().map(|field| (field.clone(), Mark::Chosen)));
        marks.extend(self.except.iter().map(|field| (field.clone(), Mark::Excepted)));
        marks.extend(
            self.within.iter().filter_map(|(field, bound)| Some((field.clone()?, Mark::Within(bound.clone())))),
        );
        marks.extend(self.unordered.iter().map(|list| (list.as_list(), Mark::Unordered)));
        marks.extend(self.matched.iter().map(|(list, key)| (list.clone(), Mark::MatchedBy(key.clone()))));
        marks.extend(self.ignored.iter().map(|(field, ignored)| (field.clone(), Mark::Ignoring(*ignored))));
        marks.extend(self.as_json.iter().map(|text| (text.clone(), Mark::Json)));
        marks
    }

    pub fn renamer(&self) -> Option<&Arc<Renamer>> {
        self.renamer.as_ref()
    }

    /// What may differ in a part of the key.
    pub fn ignored_in(&self, key: &Path) -> Option<Ignored> {
        let marks = self.ignored.iter().map(|(field, ignored)| (field.clone(), Mark::Ignoring(*ignored)));
        let ignored = Rules::of_marks(marks.collect()).start().at(&key.0)?.ignored;
        (!ignored.is_nothing()).then_some(ignored)
    }

    pub(super) fn describe(&self) -> String {
        let mut terms = Vec::new();
        let lists = [
            ("only", &self.only),
            ("except", &self.except),
            ("unordered", &self.unordered),
            ("JSON in", &self.as_json),
        ];
        for (word, fields) in lists.into_iter().filter(|(_, fields)| !fields.is_empty()) {
            terms.push(format!("{word} {}", listed(fields)));
        }
        for (field, bound) in &self.within {
            let field = field.as_ref().map_or("numbers".to_owned(), Selector::to_string);
            terms.push(format!("{field} within {}", bound.amounts.join(" or ")));
        }
        terms.extend(self.matched.iter().map(|(list, key)| format!("{list} matched by {}", listed(key))));
        for (field, ignored) in &self.ignored {
            let field = if *field == Selector::default() { "text".to_owned() } else { field.to_string() };
            terms.push(format!("{field} apart from {ignored}"));
        }
        terms.extend(self.renamed.iter().map(|renaming| format!("{} was {}", renaming.field(), renaming.old)));
        let flags = [
            (self.missing_is_null, "missing as null"),
            (self.any_order, "in any order"),
            (self.allows_new, "new records allowed"),
            (self.allows_lost, "lost records allowed"),
        ];
        terms.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, term)| term.to_owned()));
        if terms.is_empty() {
            "unchanged from the baseline".into()
        } else {
            format!("unchanged from the baseline ({})", terms.join("; "))
        }
    }
}

fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
