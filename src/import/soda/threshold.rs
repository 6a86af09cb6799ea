//! Thresholds such as `< 5%`, `not between (1 and 10]` and `< 1d6h`.

use crate::import::arguments::numeral;
use crate::import::check::Carried;
use crate::import::counts::Limit;
use crate::import::term::Term;

/// Longer ones come first.
const OPERATORS: [(&str, &str); 7] =
    [("<=", "<="), (">=", ">="), ("!=", "!="), ("<>", "!="), ("=", "="), ("<", "<"), (">", ">")];

pub type Bound = fn(&str) -> Carried<Term>;

pub fn limit(written: &str, bound: Bound) -> Carried<Limit> {
    let written = written.trim();
    if let Some(range) = written.strip_prefix("not between ") {
        return Ok(between(range, bound)?.negated_if(true));
    }
    if let Some(range) = written.strip_prefix("between ") {
        return between(range, bound);
    }
    for (symbol, operator) in OPERATORS {
        if let Some(rest) = written.strip_prefix(symbol) {
            return Ok(Limit::new(operator, bound(rest.trim())?));
        }
    }
    Err(format!("the threshold `{written}` is not understood"))
}

fn between(range: &str, bound: Bound) -> Carried<Limit> {
    let (low, high) = range.trim().split_once(" and ").ok_or_else(|| format!("`{range}` is no range"))?;
    let above = if low.starts_with('(') { ">" } else { ">=" };
    let below = if high.ends_with(')') { "<" } else { "<=" };
    let low = bound(low.trim_start_matches(['(', '[']).trim())?;
    let high = bound(high.trim_end_matches([')', ']']).trim())?;
    Ok(Limit::of(vec![(above, low), (below, high)]))
}

/// The sign `%` means nothing to Soda.
pub fn number(written: &str) -> Carried<Term> {
    numeral(written.trim_end_matches('%').trim())
}

pub fn duration(written: &str) -> Carried<Term> {
    let refusal = || format!("`{written}` is not a time in days, hours and minutes");
    let parts: Vec<&str> = written.split_inclusive(['d', 'h', 'm']).collect();
    if parts.len() > 3 {
        return Err(refusal());
    }
    let part = |part: &str| {
        let mut units = [('d', "days"), ('h', "hours"), ('m', "minutes")].into_iter();
        let found = units.find_map(|(letter, unit)| Some((part.strip_suffix(letter)?, unit)));
        let (count, unit) = found.ok_or_else(refusal)?;
        Ok(numeral(count.trim())?.under(unit))
    };
    let spans = parts.into_iter().map(part).collect::<Carried<Vec<Term>>>()?;
    spans.into_iter().reduce(|sum, span| sum.infix("+", span)).ok_or_else(refusal)
}
