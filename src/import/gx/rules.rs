//! What each expectation means on pandas, before `mostly` and `row_condition`.

use crate::import::arguments::{Arguments, field, list, names, number, text, value, values, values_without_null};
use crate::import::check::{Carried, Case, Rule};
use crate::import::counts::Limit;
use crate::import::expectations::{self, UNKNOWN, contains_set, is_defined, kept_rows, match_on};
use crate::import::pattern::{self, Classes};
use crate::import::term::Term;
use crate::syntax::Node;

pub fn read(name: &str, arguments: &mut Arguments<'_>, is_filtered: bool) -> Carried<Vec<Case>> {
    let Some(column) = arguments.optional("column", text)? else { return Ok(vec![of_table(name, arguments)?]) };
    if name == "expect_column_to_exist" {
        return Ok(vec![Case::fields("includes", vec![column.to_owned()])]);
    }
    let column = Term::field(column);
    let case = match name.strip_prefix("expect_column_values_to_") {
        Some("be_increasing") => return ordered(&column, false, arguments),
        Some("be_decreasing") => return ordered(&column, true, arguments),
        Some("not_be_null") => Case::each(column.is_not_null()),
        Some("be_null") => Case::each(column.is_null()),
        Some("be_unique") => Case::unique_values(&[column]),
        Some("be_of_type") => expectations::of_type(arguments, &column, "type_")?,
        Some("be_in_type_list") => expectations::of_type(arguments, &column, "type_list")?,
        Some(verb) => Case::of_values(&column, of_value(verb, &column, arguments)?),
        None => of_column(name, &column, arguments, is_filtered)?,
    };
    Ok(vec![case])
}

fn range(arguments: &mut Arguments<'_>) -> Carried<Limit> {
    let strict = [arguments.flag("strict_min", false)?, arguments.flag("strict_max", false)?];
    expectations::range(arguments, strict, value)
}

fn ordered(column: &Term, descending: bool, arguments: &mut Arguments<'_>) -> Carried<Vec<Case>> {
    let mut cases = vec![Case::new(Rule::Sorted { key: column.clone(), descending }).when([column.is_not_null()])];
    if arguments.flag("strictly", false)? {
        cases.push(Case::unique_values(std::slice::from_ref(column)));
    }
    Ok(cases)
}

fn of_value(verb: &str, column: &Term, arguments: &mut Arguments<'_>) -> Carried<Term> {
    let regex = |node: &Node| Ok(column.under("text").matches(pattern::regex(text(node)?, Classes::Unicode)));
    let like = |node: &Node| Ok(column.matches(pattern::like(text(node)?)?));
    let (is_negated, verb) = verb.strip_prefix("not_").map_or((false, verb), |verb| (true, verb));
    let condition = match verb {
        "be_between" if !is_negated => range(arguments)?.on(column),
        "be_in_set" => column.among(arguments.required("value_set", values_without_null)?),
        "be_json_parseable" => column.is("json"),
        "match_strftime_format" => formatted(column, arguments.required("strftime_format", text)?)?,
        "match_regex" => arguments.required("regex", regex)?,
        "match_like_pattern" => arguments.required("like_pattern", like)?,
        "match_regex_list" | "match_like_pattern_list" => {
            let matches = match verb {
                "match_regex_list" => arguments.required("regex_list", |node| list(node, regex))?,
                _ => arguments.required("like_pattern_list", |node| list(node, like))?,
            };
            if is_negated { Term::any(matches) } else { match_on(arguments, matches)? }
        }
        _ => return Err(UNKNOWN.into()),
    };
    Ok(condition.negated_if(is_negated))
}

/// Our parser of times takes more than Python's, such as a year of two digits, so a regex holds the form.
fn formatted(column: &Term, format: &str) -> Carried<Term> {
    let mut form = regex::escape(format).replace("%Y", "[0-9]{4}").replace("%S", "[0-5]?[0-9]");
    for directive in ["%m", "%d", "%H", "%M"] {
        form = form.replace(directive, "[0-9]{1,2}");
    }
    if form.contains('%') || !["%Y", "%m", "%d"].iter().all(|directive| format.contains(directive)) {
        return Err(format!("the format `{format}` is not a whole date in %Y, %m, %d, %H, %M and %S"));
    }
    let exists = Term::call("time", [column.clone(), Term::Text(format.to_owned())]).is_not_null();
    Ok(Term::all([column.matches(format!("^{form}$")), exists]))
}

fn of_column(name: &str, column: &Term, arguments: &mut Arguments<'_>, is_filtered: bool) -> Carried<Case> {
    if let Some(aggregate) = expectations::aggregate(name) {
        let limit = range(arguments)?;
        let holds = match aggregate {
            "sum" => limit.on(&Term::call("coalesce", [column.clone(), Term::word(0)]).under("sum")),
            "distinct" => limit.on(&column.under(aggregate)),
            // Over no records the expectation fails, where a case would not apply.
            _ if is_filtered => Term::all([is_defined(aggregate, column), limit.on(&column.under(aggregate))]),
            _ => limit.on(&column.under(aggregate)),
        };
        return Ok(Case::overall(holds));
    }
    let length = column.under("text").under("len");
    let share = |part: Term, whole: Term| part.infix("/", Term::call("greatest", [whole, Term::word(1)]));
    let holds = match name.strip_prefix("expect_column_").unwrap_or_default() {
        "value_lengths_to_be_between" => return Ok(Case::of_values(column, range(arguments)?.on(&length))),
        "value_lengths_to_equal" => {
            return Ok(Case::of_values(column, length.infix("=", arguments.required("value", number)?)));
        }
        "distinct_values_to_be_in_set" => {
            return Ok(Case::of_values(column, column.among(arguments.required("value_set", values_without_null)?)));
        }
        "distinct_values_to_contain_set" => contains_set(column, arguments.required("value_set", values)?),
        "distinct_values_to_equal_set" => {
            column.under("values").infix("=", Term::Array(arguments.required("value_set", values)?))
        }
        "proportion_of_unique_values_to_be_between" => {
            range(arguments)?.on(&share(column.under("distinct"), column.under("count")))
        }
        "proportion_of_non_null_values_to_be_between" => {
            range(arguments)?.on(&share(column.under("count"), Term::row_count()))
        }
        "quantile_values_to_be_between" => {
            return Err("it takes the nearest value, and `quantile` interpolates between two".into());
        }
        _ => return Err(UNKNOWN.into()),
    };
    Ok(Case::overall(holds))
}

fn of_table(name: &str, arguments: &mut Arguments<'_>) -> Carried<Case> {
    let rows = Term::row_count();
    match name.strip_prefix("expect_").unwrap_or(name) {
        "table_row_count_to_be_between" => Ok(Case::overall(range(arguments)?.on(&rows))),
        "table_row_count_to_equal" => Ok(Case::overall(rows.infix("=", arguments.required("value", number)?))),
        "table_row_count_to_equal_other_table" => {
            let other = Term::of_source(arguments.required("other_table_name", text)?, Term::row_count());
            Ok(Case::overall(rows.infix("=", other)))
        }
        "table_column_count_to_be_between" => Ok(expectations::column_count(&range(arguments)?)),
        "table_column_count_to_equal" => expectations::column_count_equal(arguments),
        "table_columns_to_match_ordered_list" => expectations::ordered_columns(arguments),
        "table_columns_to_match_set" => {
            let relation = if arguments.flag("exact_match", true)? { "exactly" } else { "includes" };
            Ok(Case::fields(relation, arguments.required("column_set", names)?))
        }
        "column_pair_values_to_be_equal" => of_pair("=", arguments),
        "column_pair_values_a_to_be_greater_than_b" | "column_pair_values_A_to_be_greater_than_B" => {
            of_pair(if arguments.flag("or_equal", false)? { ">=" } else { ">" }, arguments)
        }
        "compound_columns_to_be_unique" => of_columns(arguments, |key| Ok(Case::new(Rule::Unique(key.to_vec())))),
        "multicolumn_sum_to_equal" => {
            let total = arguments.required("sum_total", number)?;
            of_columns(arguments, |columns| Ok(Case::each(expectations::sum_of(columns)?.infix("=", total))))
        }
        "unexpected_rows_expectation" => Err("it is custom SQL".into()),
        _ => Err(UNKNOWN.into()),
    }
}

fn of_pair(operator: &'static str, arguments: &mut Arguments<'_>) -> Carried<Case> {
    let pair = [arguments.required("column_A", field)?, arguments.required("column_B", field)?];
    let kept = kept_rows(arguments, &pair, "both_values_are_missing")?;
    let [left, right] = pair;
    Ok(Case::each(left.infix(operator, right)).when(kept))
}

fn of_columns(arguments: &mut Arguments<'_>, case: impl FnOnce(&[Term]) -> Carried<Case>) -> Carried<Case> {
    let columns = arguments.required("column_list", |node| list(node, field))?;
    Ok(case(&columns)?.when(kept_rows(arguments, &columns, "all_values_are_missing")?))
}
