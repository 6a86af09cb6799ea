//! Every function: its name, its entry in the manual, and what it does.

mod math;
mod ranking;
mod text;

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use bigdecimal::RoundingMode;
use jiff::civil::DateTime;
use math::round;
use text::{concat, derived, extract, relax, replace, respell, search, similarity};

use super::cosine;
use super::pattern::Searcher;
use crate::json::{self, Shapes};
use crate::value::compare::{self, Tolerance};
use crate::value::order::{Ordered, order};
use crate::value::{Arena, Fault, Number, Reading, Time, Types, Value, render, set};

const MANY: usize = usize::MAX;

type Outcome<'a> = Reading<Value<'a>>;
type Body = for<'a> fn(&[Value<'a>], &mut Call<'a>) -> Outcome<'a>;

pub struct Function {
    pub usage: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "the manual is checked against it"))]
    pub summary: &'static str,
    pub arity: RangeInclusive<usize>,
    pub gives: Gives,
    /// Whether the second argument is a regex.
    pub takes_pattern: bool,
    pub body: Body,
}

/// What is known of a function's result beforehand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gives {
    Only(Types),
    /// One of its arguments, from this one on.
    Argument(usize),
    Anything,
}

const NUMBER: Gives = Gives::Only(Types::NUMBER);
const TEXT: Gives = Gives::Only(Types::TEXT);
const BOOLEAN: Gives = Gives::Only(Types::BOOLEAN);
const TIME: Gives = Gives::Only(Types::TIME);

/// What the rows of one batch share.
pub struct Call<'a> {
    pub arena: &'a Arena,
    pub searcher: Option<Searcher<'a>>,
    pub shapes: Option<Shapes>,
}

const fn entry(
    usage: &'static str,
    summary: &'static str,
    arity: RangeInclusive<usize>,
    gives: Gives,
    body: Body,
) -> Function {
    Function { usage, summary, arity, gives, takes_pattern: false, body }
}

#[rustfmt::skip]
pub static FUNCTIONS: [Function; 48] = [
    entry("abs(x)", "The size of a number",
        1..=1, NUMBER, |args, call| Ok(Value::Number(args[0].number()?.abs(call.arena)?))),
    entry("floor(x)", "Rounds down",
        1..=1, NUMBER, |args, call| round(args, RoundingMode::Floor, call)),
    entry("ceil(x)", "Rounds up",
        1..=1, NUMBER, |args, call| round(args, RoundingMode::Ceiling, call)),
    entry("round(x[, places])", "Rounds half away from zero",
        1..=2, NUMBER, |args, call| round(args, RoundingMode::HalfUp, call)),
    entry("mod(a, b)", "The remainder, with the sign of `a`",
        2..=2, NUMBER, |args, call| Ok(Value::Number(args[0].number()?.modulo(args[1].number()?, call.arena)?))),
    entry("sqrt(x)", "The square root",
        1..=1, NUMBER, math::sqrt),
    entry("ln(x)", "The natural logarithm",
        1..=1, NUMBER, |args, _| math::of_float(args[0], libm::log)),
    entry("log10(x)", "The logarithm to base 10",
        1..=1, NUMBER, |args, _| math::of_float(args[0], libm::log10)),
    entry("exp(x)", "e to the power of `x`",
        1..=1, NUMBER, |args, _| math::of_float(args[0], libm::exp)),
    entry("pow(x, y)", "`x` to the power of `y`. A whole power up to 64 is exact",
        2..=2, NUMBER, math::pow),
    entry("least(a, b, …)", "The least of its arguments",
        2..=MANY, Gives::Argument(0), |args, _| extreme(args, Ordering::Less)),
    entry("greatest(a, b, …)", "The greatest of its arguments",
        2..=MANY, Gives::Argument(0), |args, _| extreme(args, Ordering::Greater)),
    entry("len(x)", "The characters of a text, or the items of a list or object",
        1..=1, NUMBER, len),
    entry("lower(text)", "In lower case",
        1..=1, TEXT, |args, call| respell(args[0], call, str::to_lowercase)),
    entry("upper(text)", "In upper case",
        1..=1, TEXT, |args, call| respell(args[0], call, str::to_uppercase)),
    entry("trim(text)", "Without white space at its ends",
        1..=1, TEXT, |args, call| Ok(derived(args[0], args[0].text(call.arena)?.trim()))),
    entry("starts_with(text, start)", "Whether it starts so",
        2..=2, BOOLEAN, |args, call| Ok(Value::Bool(args[0].text(call.arena)?.starts_with(args[1].text(call.arena)?)))),
    entry("ends_with(text, end)", "Whether it ends so",
        2..=2, BOOLEAN, |args, call| Ok(Value::Bool(args[0].text(call.arena)?.ends_with(args[1].text(call.arena)?)))),
    entry("concat(a, b, …)", "The texts joined",
        1..=MANY, TEXT, concat),
    entry("replace(text, old, new)", "With every `old` replaced",
        3..=3, TEXT, replace),
    Function { takes_pattern: true, ..entry("extract(text, regex)", "Group 1, or else the match; null if there is none",
        2..=2, TEXT, extract) },
    Function { takes_pattern: true, ..entry("regex_replace(text, regex, new)", "With every match replaced. `\\1` or `$1` is a group",
        3..=3, TEXT, text::regex_replace) },
    entry("substr(text, from[, length])", "Characters from the place `from`, which counts from 1, or from the end if negative",
        2..=3, TEXT, text::substr),
    entry("split(text, separator)", "The list of the parts",
        2..=2, Gives::Anything, text::split),
    entry("normalize(text)", "In Unicode's NFC, with white space collapsed and trimmed",
        1..=1, TEXT, |args, call| respell(args[0], call, text::normalize)),
    entry("unfence(text)", "What the first Markdown fence holds, or else the text",
        1..=1, TEXT, |args, call| Ok(derived(args[0], text::unfence(args[0].text(call.arena)?)))),
    entry("coalesce(a, b, …)", "The first argument that is not null",
        2..=MANY, Gives::Argument(0), |args, _| Ok(*args.iter().find(|value| !value.is_null()).ok_or(None)?)),
    entry("if(cond, a, b)", "`a` if the condition is true, `b` if it is false, and otherwise unknown",
        3..=3, Gives::Argument(1), |args, _| Ok(if args[0].boolean()? { args[1] } else { args[2] })),
    entry("number(x)", "Text read as a number",
        1..=1, NUMBER, number),
    entry("text(x)", "Any value as text, which is ordered by code point",
        1..=1, TEXT, |args, call| as_text(args[0], call.arena).map(Value::Verbatim)),
    entry("same(a, b)", "`=` with null as a value",
        2..=2, BOOLEAN, |args, call| compare::same(args[0], args[1], &Tolerance::NONE, call.arena).map(Value::Bool)),
    entry("time(x[, format])", "An instant, from ISO 8601 or by a strftime format (`'%s'` reads epoch seconds)",
        1..=2, TIME, time),
    entry("date(t)", "The day of a time, in UTC like its other parts",
        1..=1, TIME, |args, _| Ok(Value::Time(args[0].time()?.date()))),
    entry("year(t)", "The year",
        1..=1, NUMBER, |args, _| part_of_time(args[0], DateTime::year)),
    entry("month(t)", "The month, from 1",
        1..=1, NUMBER, |args, _| part_of_time(args[0], DateTime::month)),
    entry("day(t)", "The day of the month",
        1..=1, NUMBER, |args, _| part_of_time(args[0], DateTime::day)),
    entry("hour(t)", "The hour, from 0 to 23",
        1..=1, NUMBER, |args, _| part_of_time(args[0], DateTime::hour)),
    entry("weekday(t)", "From 1 for Monday to 7 for Sunday",
        1..=1, NUMBER, |args, _| part_of_time(args[0], |time| time.weekday().to_monday_one_offset())),
    entry("minutes(n)", "So many minutes, in seconds",
        1..=1, NUMBER, |args, call| scale(args[0], 60, call)),
    entry("hours(n)", "So many hours, in seconds",
        1..=1, NUMBER, |args, call| scale(args[0], 3_600, call)),
    entry("days(n)", "So many days, in seconds",
        1..=1, NUMBER, |args, call| scale(args[0], 86_400, call)),
    entry("json(text)", "The JSON in a text. A path can follow, as in `json(answer).label`",
        1..=1, Gives::Anything, parse_json),
    entry("similarity(a, b)", "1 − Levenshtein distance / longer length",
        2..=2, NUMBER, similarity),
    entry("cosine(a, b)", "The cosine between two lists of numbers",
        2..=2, NUMBER, cosine),
    entry("ndcg(ranked, relevant[, k])", "The normalised discounted cumulative gain of the first `k`, or of all",
        2..=3, NUMBER, ranking::ndcg),
    entry("recall_at(ranked, relevant, k)", "The share of the relevant items that are among the first `k`",
        3..=3, NUMBER, ranking::recall_at),
    entry("reciprocal_rank(ranked, relevant)", "1 over the place of the first relevant item, or 0 if there is none",
        2..=2, NUMBER, ranking::reciprocal_rank),
    entry("overlap(a, b[, k])", "The share of the first `k` items that both lists have",
        2..=3, NUMBER, ranking::overlap),
];

/// Functions that a suite cannot name.
pub mod internal {
    use super::{BOOLEAN, Fault, Function, Gives, MANY, NUMBER, Ordered, Value, entry, relax, search};

    pub static MATCHES: Function = Function {
        takes_pattern: true,
        ..entry("", "", 2..=2, BOOLEAN, |args, call| {
            search(args, call, |searcher, text| Value::Bool(searcher.is_match(text)))
        })
    };

    pub static IS_TRUE: Function = entry("", "", 1..=1, BOOLEAN, |args, _| Ok(Value::Bool(args[0].is_true())));

    /// The first argument unless it is missing, and then the second.
    pub static PRESENT: Function = entry("", "", 2..=2, Gives::Argument(0), |args, _| {
        Ok(if matches!(args[0], Value::Missing) { args[1] } else { args[0] })
    });

    /// True if every argument has a place in an order, and otherwise an error.
    pub static ORDERABLE: Function = entry("", "", 1..=MANY, BOOLEAN, |args, _| {
        let fault = args.iter().find_map(|value| Ordered::of(*value).err());
        fault.map_or(Ok(Value::Bool(true)), |fault| Err(fault.or(Some(Fault::NullInOrder))))
    });

    /// The first error among the arguments, and otherwise the last argument.
    pub static UNLESS_ERROR: Function = entry("", "", 1..=MANY, Gives::Argument(0), |args, _| {
        Ok(args.iter().copied().find(|value| matches!(value, Value::Error(..))).unwrap_or(args[args.len() - 1]))
    });

    /// A text, or the texts of a list, in lower case and without outer spaces.
    pub static RELAXED: Function = entry("", "", 1..=1, Gives::Argument(0), |args, call| Ok(relax(args[0], call)));

    /// How many nulls a list has.
    pub static NULLS: Function = entry("", "", 1..=1, NUMBER, |args, call| {
        Ok(Value::count(args[0].list(call.arena)?.iter().filter(|item| item.is_null()).count()))
    });
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    pub fn named(name: &str) -> Option<&'static Function> {
        FUNCTIONS.iter().find(|function| function.name() == name)
    }
}

fn extreme<'a>(args: &[Value<'a>], wanted: Ordering) -> Outcome<'a> {
    args[1..].iter().try_fold(args[0], |best, next| Ok(if order(next, &best)? == wanted { *next } else { best }))
}

fn len<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    Ok(Value::count(match args[0] {
        Value::List(items) => items.len(),
        Value::Object(members) => members.len(),
        Value::Set(members) => set::distinct(members, call.arena).len(),
        other => bytecount::num_chars(other.text(call.arena)?.as_bytes()),
    }))
}

fn number<'a>(args: &[Value<'a>], _: &mut Call<'a>) -> Outcome<'a> {
    let untyped = args[0].as_str().map_or(args[0], Value::Cell);
    untyped.number().map(Value::Number)
}

fn as_text<'a>(value: Value<'a>, arena: &'a Arena) -> Reading<&'a str> {
    match value {
        Value::Error(fault, _) => Err(Some(fault)),
        _ => render::plain(value, arena).ok_or(None),
    }
}

fn time<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    match *args {
        [value, format] if !matches!(value, Value::Time(_)) => {
            let time = Time::parse_with(as_text(value, call.arena)?, format.text(call.arena)?);
            Ok(Value::Time(time.ok_or(Fault::NotATime)?))
        }
        _ => args[0].time().map(Value::Time),
    }
}

fn part_of_time<'a, T: Into<i64>>(time: Value<'a>, part: fn(DateTime) -> T) -> Outcome<'a> {
    Ok(Value::integer(part(time.time()?.civil().ok_or(Fault::OutOfRange)?).into()))
}

fn scale<'a>(value: Value<'a>, factor: i64, call: &Call<'a>) -> Outcome<'a> {
    Ok(Value::Number(value.number()?.times(Number::from(factor), call.arena)?))
}

fn parse_json<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    Ok(json::parse(args[0].text(call.arena)?, call.shapes.get_or_insert_default(), call.arena)
        .map_err(|_| Fault::NotJson)?)
}

fn cosine<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    cosine::of_values(args[0], args[1], call.arena)
}
