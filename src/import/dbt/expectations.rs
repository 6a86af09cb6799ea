//! The tests of dbt_expectations. They have the names of Great Expectations, and SQL's way with nulls.

use super::test::{Test, column};
use super::utils::{row_counts, within};
use crate::import::arguments::{list, names, number, text};
use crate::import::check::{Carried, Case, Rule};
use crate::import::counts::Limit;
use crate::import::expectations::{self, UNKNOWN, contains_set, is_undefined, kept_rows, match_on};
use crate::import::pattern::{self, Classes};
use crate::import::sql;
use crate::import::term::Term;
use crate::syntax::Node;

pub fn read(name: &str, test: &mut Test<'_>) -> Carried<Case> {
    let filter = test.filter("row_condition")?;
    let case = if let Some(verb) = name.strip_prefix("expect_column_values_to_") {
        of_values(verb, &test.column()?, test)?
    } else if let Some(aggregate) = expectations::aggregate(name) {
        let column = test.column()?;
        let holds = range(test)?.on(&column.under(aggregate));
        let undefined = (aggregate != "distinct").then(|| is_undefined(aggregate, &column));
        grouped(Term::any(undefined.into_iter().chain([holds])), test)?
    } else {
        other(name.strip_prefix("expect_").unwrap_or(name), test)?
    };
    Ok(case.when(filter))
}

fn range(test: &mut Test<'_>) -> Carried<Limit> {
    let is_strict = test.arguments.flag("strictly", false)?;
    expectations::range(&mut test.arguments, [is_strict; 2], sql::expression)
}

fn grouped(holds: Term, test: &mut Test<'_>) -> Carried<Case> {
    Ok(Case { by: test.groups("group_by")?, ..Case::overall(holds) })
}

fn of_values(verb: &str, column: &Term, test: &mut Test<'_>) -> Carried<Case> {
    match verb {
        "not_be_null" => Ok(Case::each(column.is_not_null())),
        "be_null" => Ok(Case::each(column.is_null())),
        "be_unique" => Ok(Case::unique_values(std::slice::from_ref(column))),
        "be_between" => Ok(within(column, &range(test)?)),
        // This test joins the values with the set, so a null fails it.
        "be_in_set" => Ok(Case::each(sql::among_allowed(column, value_set(test)?))),
        "not_be_in_set" => Ok(Case::of_values(column, sql::among(column, value_set(test)?).negated())),
        "be_of_type" => expectations::of_type(&mut test.arguments, column, "column_type"),
        "be_in_type_list" => expectations::of_type(&mut test.arguments, column, "column_type_list"),
        _ => Ok(Case::of_values(column, matching(verb, column, test)?)),
    }
}

fn value_set(test: &mut Test<'_>) -> Carried<Vec<Term>> {
    test.values("value_set", "quote_values")
}

fn matching(verb: &str, column: &Term, test: &mut Test<'_>) -> Carried<Term> {
    let (is_negated, verb) = verb.strip_prefix("not_").map_or((false, verb), |verb| (true, verb));
    let arguments = &mut test.arguments;
    let flags = match arguments.optional("flags", text)? {
        None | Some("") => "",
        Some("i") => "(?i)",
        Some(other) => return Err(format!("the flags `{other}` are not understood")),
    };
    let is_raw = arguments.flag("is_raw", false)?;
    let regex = |node: &Node| match text(node)? {
        regex if regex.contains(r"\\") && !is_raw => Err("databases disagree about a doubled backslash".to_owned()),
        regex => Ok(column.matches(format!("{flags}{}", pattern::regex(&regex.replace("''", "'"), Classes::Ascii)))),
    };
    let like = |node: &Node| Ok(column.matches(pattern::like(text(node)?)?));
    let matches = match verb {
        "match_regex" => return Ok(arguments.required("regex", regex)?.negated_if(is_negated)),
        "match_like_pattern" => return Ok(arguments.required("like_pattern", like)?.negated_if(is_negated)),
        "match_regex_list" => arguments.required("regex_list", |node| list(node, regex))?,
        "match_like_pattern_list" => arguments.required("like_pattern_list", |node| list(node, like))?,
        _ => return Err(UNKNOWN.into()),
    };
    match_on(arguments, matches.into_iter().map(|one| one.negated_if(is_negated)).collect())
}

fn other(name: &str, test: &mut Test<'_>) -> Carried<Case> {
    let rows = Term::row_count();
    match name {
        "column_value_lengths_to_be_between" => {
            let column = test.column()?;
            Ok(Case::of_values(&column, range(test)?.on(&column.under("len"))))
        }
        "column_value_lengths_to_equal" => {
            Ok(Case::never_false(test.column()?.under("len").infix("=", test.arguments.required("value", number)?)))
        }
        "column_distinct_values_to_be_in_set" => of_values("be_in_set", &test.column()?, test),
        "column_distinct_count_to_equal" => distinct_count("=", test),
        "column_distinct_count_to_be_greater_than" => distinct_count(">", test),
        "column_distinct_count_to_be_less_than" => distinct_count("<", test),
        "column_distinct_values_to_contain_set" => Ok(Case::overall(contains_set(&test.column()?, value_set(test)?))),
        "column_proportion_of_unique_values_to_be_between" => {
            let column = test.column()?;
            let share = column.under("distinct").infix("/", column.under("count"));
            grouped(range(test)?.on(&share), test)
        }
        "column_quantile_values_to_be_between" => {
            let column = test.column()?;
            let quantile = Term::call("quantile", [column.clone(), test.arguments.required("quantile", number)?]);
            grouped(Term::any([is_undefined("quantile", &column), range(test)?.on(&quantile)]), test)
        }
        "column_pair_values_to_be_equal" => of_pair("=", test),
        "column_pair_values_A_to_be_greater_than_B" => {
            of_pair(if test.arguments.flag("or_equal", false)? { ">=" } else { ">" }, test)
        }
        "compound_columns_to_be_unique" => {
            let key = test.columns("column_list")?;
            let kept = kept_rows(&mut test.arguments, &key, "all_values_are_missing")?;
            Ok(Case::new(Rule::Unique(key)).when(kept))
        }
        "table_row_count_to_be_between" => grouped(range(test)?.on(&rows), test),
        "table_row_count_to_equal" => grouped(rows.infix("=", test.arguments.required("value", number)?), test),
        "table_row_count_to_equal_other_table" => row_counts("=", test),
        _ => of_columns(name, test),
    }
}

fn distinct_count(operator: &'static str, test: &mut Test<'_>) -> Carried<Case> {
    let holds = test.column()?.under("distinct").infix(operator, test.arguments.required("value", number)?);
    grouped(holds, test)
}

fn of_pair(operator: &'static str, test: &mut Test<'_>) -> Carried<Case> {
    let left = test.arguments.required("column_A", column)?;
    Ok(Case::never_false(left.infix(operator, test.arguments.required("column_B", column)?)))
}

fn of_columns(name: &str, test: &mut Test<'_>) -> Carried<Case> {
    // It folds the letter case of names, which are exact here.
    test.arguments.ignore(&["transform"]);
    match name {
        "column_to_exist" => {
            let column = test.column.ok_or("it names no column")?;
            Ok(Case::fields("includes", vec![column.name.to_owned()]))
        }
        "table_columns_to_contain_set" => Ok(Case::fields("includes", test.arguments.required("column_list", names)?)),
        "table_columns_to_match_set" => Ok(Case::fields("exactly", test.arguments.required("column_list", names)?)),
        "table_columns_to_match_ordered_list" => expectations::ordered_columns(&mut test.arguments),
        "table_column_count_to_equal" => expectations::column_count_equal(&mut test.arguments),
        "table_column_count_to_be_between" => Ok(expectations::column_count(&range(test)?)),
        _ => Err(UNKNOWN.into()),
    }
}
