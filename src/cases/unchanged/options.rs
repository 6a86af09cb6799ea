//! The options of `unchanged`.

use crate::expr::parse_path;
use crate::syntax::{Content, Invalid, Mapping, Node, Span};
use crate::value::compare::Tolerance;
use crate::value::pack::Owned;
use crate::value::{Arena, Number, Path, Step, Value};

#[derive(Clone)]
pub struct Options {
    pub(super) span: Span,
    pub(super) only: Vec<Path>,
    pub(super) except: Vec<Path>,
    /// With no path, the tolerance is for all numbers.
    pub(super) within: Vec<(Option<Path>, Bound)>,
    pub(super) unordered: Vec<Path>,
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

fn path(node: &Node) -> Result<Path, Invalid> {
    let path = parse_path(node.text()?).map_err(|message| node.span.error(message))?;
    match path.0.iter().any(|step| matches!(step, Step::Index(..0))) {
        true => Err(node.span.error("here a position counts from the start of its list")),
        false => Ok(path),
    }
}

fn allowance(node: &Node) -> Result<bool, Invalid> {
    if node.text()? == "allow" { Ok(true) } else { Err(node.span.error("the only value here is `allow`")) }
}

fn tolerances(node: &Node, params: &[&str]) -> Result<Vec<(Option<Path>, Bound)>, Invalid> {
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
        Ok((if field.text()? == "*" { None } else { Some(path(field)?) }, bound))
    });
    entries.collect()
}

impl Options {
    pub const KEYS: [&str; 7] = ["only", "except", "within", "unordered", "new_records", "lost_records", "any_order"];

    pub fn parse(node: &Node, params: &[&str]) -> Result<Options, Invalid> {
        let no_keys = Node { content: Content::Map(Vec::new()), span: node.span.clone() };
        let keys = match node.content {
            Content::Map(_) => Mapping::new(node, &Options::KEYS)?,
            _ if node.boolean()? => Mapping::new(&no_keys, &[])?,
            _ => return Err(node.span.error("`unchanged: false` asserts nothing")),
        };
        let options = Options {
            span: node.span.clone(),
            only: keys.each("only", path)?,
            except: keys.each("except", path)?,
            within: keys.read("within", |node| tolerances(node, params))?.unwrap_or_default(),
            unordered: keys.each("unordered", path)?,
            allows_new: keys.read("new_records", allowance)?.unwrap_or(false),
            allows_lost: keys.read("lost_records", allowance)?.unwrap_or(false),
            any_order: keys.flag("any_order")?,
        };
        options.contradiction().map_or(Ok(options), |(key, message)| Err(keys.error(key, message)))
    }

    fn contradiction(&self) -> Option<(&'static str, &'static str)> {
        let mut tolerated = self.within.iter().filter_map(|(path, _)| path.as_ref());
        let is_excepted = |path: &Path| self.except.iter().any(|excepted| path.0.starts_with(&excepted.0));
        if self.any_order && !self.within.is_empty()
            || tolerated.any(|path| self.unordered.iter().any(|list| path.is_within(list)))
        {
            Some(("within", "a multiset takes no tolerance, so this does not go with `any_order` or `unordered`"))
        } else if self.any_order && self.allows_new && self.allows_lost {
            Some(("any_order", "a multiset that may gain and lose records asserts nothing"))
        } else if !self.only.is_empty() && self.only.iter().all(is_excepted) || is_excepted(&Path::default()) {
            Some(("except", "this leaves nothing to compare"))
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

    pub(super) fn named_paths(&self) -> Vec<Path> {
        let tolerated = self.within.iter().filter_map(|(path, _)| path.as_ref());
        self.only.iter().chain(&self.except).chain(tolerated).chain(&self.unordered).cloned().collect()
    }

    pub(super) fn describe(&self) -> String {
        let listed = |word: &str, paths: &[Path]| {
            (!paths.is_empty())
                .then(|| format!("{word} {}", paths.iter().map(Path::to_string).collect::<Vec<_>>().join(", ")))
        };
        let tolerances = self.within.iter().map(|(path, bound)| {
            format!(
                "{} within {}",
                path.as_ref().map_or("numbers".to_owned(), Path::to_string),
                bound.amounts.join(" or ")
            )
        });
        let flags = [
            (self.any_order, "in any order"),
            (self.allows_new, "new records allowed"),
            (self.allows_lost, "lost records allowed"),
        ];
        let mut terms: Vec<String> =
            [listed("only", &self.only), listed("except", &self.except), listed("unordered", &self.unordered)]
                .into_iter()
                .flatten()
                .collect();
        terms.extend(tolerances.chain(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, term)| (*term).to_owned())));
        if terms.is_empty() {
            "unchanged from the baseline".into()
        } else {
            format!("unchanged from the baseline ({})", terms.join("; "))
        }
    }
}
