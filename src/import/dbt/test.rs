//! One test: its name, its arguments, and the configuration that all tests share.

use std::sync::LazyLock;

use regex::Regex;

use super::{built_in, expectations, utils};
use crate::import::arguments::{self, Arguments, list, member_text, members, plain, text};
use crate::import::check::{Carried, Case, Check, Rule, label};
use crate::import::counts::{self, Limit, Unit};
use crate::import::expectations::short_name;
use crate::import::sql::{self, Language};
use crate::import::term::Term;
use crate::syntax::Node;

/// Keys that say how a result is shown or kept.
const PRESENTATION: [&str; 8] =
    ["tags", "meta", "store_failures", "store_failures_as", "schema", "database", "alias", "test_name"];

#[derive(Clone, Copy)]
pub struct Column<'n> {
    pub name: &'n str,
    pub is_quoted: bool,
}

pub struct Test<'n> {
    pub arguments: Arguments<'n>,
    pub column: Option<Column<'n>>,
}

impl Test<'_> {
    pub fn column(&self) -> Carried<Term> {
        match self.column {
            Some(Column { name, is_quoted: true }) => Ok(Term::field(name)),
            Some(Column { name, is_quoted: false }) => sql::column(name),
            None => Err("it names no column".into()),
        }
    }

    pub fn columns(&mut self, key: &str) -> Carried<Vec<Term>> {
        let are_quoted = self.arguments.flag("quote_columns", false)?;
        self.arguments.required(key, |node| list(node, if are_quoted { arguments::field } else { column }))
    }

    pub fn groups(&mut self, key: &str) -> Carried<Vec<Term>> {
        let groups = self.arguments.optional(key, |node| node.items().iter().map(column).collect())?;
        Ok(groups.unwrap_or_default())
    }

    /// A condition in SQL. The one that selects everything is none.
    pub fn filter(&mut self, key: &str) -> Carried<Option<Term>> {
        let filter = self.arguments.optional(key, sql::expression)?;
        Ok(filter.filter(|filter| !["1 = 1", "true"].contains(&filter.to_string().as_str())))
    }

    /// The values under `key`, which dbt puts in quotes unless `quote_key` is false.
    pub fn values(&mut self, key: &str, quote_key: &str) -> Carried<Vec<Term>> {
        let are_quoted = self.arguments.flag(quote_key, true)?;
        self.arguments.required(key, |node| list(node, |item| value(item, are_quoted)))
    }
}

pub fn column(node: &Node) -> Carried<Term> {
    sql::column(text(node)?)
}

fn value(node: &Node, is_quoted: bool) -> Carried<Term> {
    if let Some(word) = plain(node).filter(|word| ["yes", "no", "on", "off"].contains(&word.to_lowercase().as_str())) {
        return Err(format!("dbt reads `{word}` as a boolean unless it has quotes"));
    }
    let value = match arguments::value(node)? {
        Term::Text(text) if is_quoted && !text.contains(['\'', '\\']) => Term::Text(text),
        Term::Text(text) if is_quoted => sql::translate(&format!("'{text}'"), Language::Sql)?,
        Term::Text(text) => sql::translate(&text, Language::Sql)?,
        other => other,
    };
    if value.null_causes().is_empty() { Ok(value) } else { Err(format!("`{value}` is a column, and no constant")) }
}

/// The table that `ref('orders')` or `source('shop', 'orders')` names.
pub fn relation(node: &Node) -> Carried<String> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"\s*['"]([^'"]+)['"]\s*"#;
        Regex::new(&format!(r"^(?:\{{\{{)?\s*(?:ref|source)\s*\({name}(?:,{name})?\)\s*(?:\}}\}})?$"))
            .expect("the pattern is valid")
    });
    let written = node.text().unwrap_or_default();
    let call = CALL.captures(written).ok_or_else(|| format!("`{written}` is no plain ref() or source()"))?;
    let names: Vec<&str> = call.iter().skip(1).flatten().map(|name| name.as_str()).collect();
    // With one `_`, the tables `a.b_c` and `a_b.c` would be one source.
    Ok(names.join("__"))
}

pub fn read(node: &Node, column: Option<Column<'_>>) -> Check {
    let keys: Vec<_> = members(node).collect();
    let (name, body) = match (node.text(), member_text(node, "test_name"), keys.as_slice()) {
        (Ok(name), ..) => (name, None),
        (_, Some(name), _) => (name, Some(node)),
        (.., [(name, body)]) => (*name, Some(*body)),
        _ => {
            let name = keys.first().map_or("test", |(name, _)| name);
            return Check::declined(node, name, "a test is a name, or one key with the arguments indented under it");
        }
    };
    Check::new(node, label(name, column.map(|column| column.name)), cases(name, body, column))
}

fn cases<'n>(name: &str, body: Option<&'n Node>, column: Option<Column<'n>>) -> Carried<Vec<Case>> {
    let mut arguments = Arguments::of(body)?;
    for key in ["arguments", "config"] {
        let nested = arguments.take(key);
        arguments.add(nested)?;
    }
    arguments.ignore(&PRESENTATION);
    if !arguments.flag("enabled", true)? {
        return Err("it is disabled".into());
    }
    let own_name = arguments.optional("name", text)?;
    let title = arguments.take("description").and_then(|title| title.string().ok());
    let given = arguments.optional("column_name", text)?.map(|name| Column { name, is_quoted: false });
    if column.zip(given).is_some_and(|(column, given)| column.name != given.name) {
        return Err("it stands under one column and names another".into());
    }
    let mut test = Test { arguments, column: column.or(given) };

    let filter = test.filter("where")?;
    let levels = levels(&mut test.arguments)?;
    let (package, name) = name.split_once('.').unwrap_or(("dbt", name));
    let case = match package {
        "dbt" => built_in::read(name, &mut test)?,
        "dbt_utils" => utils::read(name, &mut test)?,
        "dbt_expectations" => expectations::read(name, &mut test)?,
        _ => return Err(format!("the tests of the package `{package}` are not known")),
    };
    test.arguments.finish()?;

    let mut cases = Vec::new();
    for Level { most, incidental } in levels {
        let case = tolerating(case.clone(), name, most, &test)?.when(filter.clone());
        let suffix = if cases.is_empty() { "" } else { " warning" };
        let case = match own_name {
            Some(own_name) => case.named(None, &format!("{own_name}{suffix}")),
            None => case.named(test.column.map(|column| column.name), &(plain_name(package, name) + suffix)),
        };
        cases.push(Case { title: title.clone(), incidental, ..case });
    }
    Ok(cases)
}

fn plain_name(package: &str, name: &str) -> String {
    if package == "dbt_expectations" { short_name(name) } else { name.replace('_', " ") }
}

/// How many failures pass, and whether more are only a warning.
struct Level {
    most: u64,
    incidental: bool,
}

fn levels(arguments: &mut Arguments<'_>) -> Carried<Vec<Level>> {
    let warning = Level { most: arguments.optional("warn_if", most_failures)?.unwrap_or(0), incidental: true };
    let error = Level { most: arguments.optional("error_if", most_failures)?.unwrap_or(0), incidental: false };
    match arguments.optional("severity", text)?.map(str::to_lowercase).as_deref() {
        Some("warn") => Ok(vec![warning]),
        None | Some("error") if warning.most < error.most => Ok(vec![error, warning]),
        None | Some("error") => Ok(vec![error]),
        Some(other) => Err(format!("the severity `{other}` is not understood")),
    }
}

fn most_failures(node: &Node) -> Carried<u64> {
    let condition = text(node)?.replace(' ', "");
    let count = |operator| condition.strip_prefix(operator)?.parse::<u64>().ok();
    let none = ["!=0", "<>0"].contains(&condition.as_str()).then_some(0);
    let most = none.or(count(">")).or(count(">=").and_then(|least| least.checked_sub(1)));
    most.ok_or_else(|| format!("`{condition}` is not a least number of failures"))
}

/// A failure is a row of the test's query, which is not always a record.
fn tolerating(case: Case, name: &str, most: u64, test: &Test<'_>) -> Carried<Case> {
    let limit = Limit::new("<=", Term::word(most));
    match (name, &case.rule) {
        _ if most == 0 => Ok(case),
        ("unique", Rule::Unique(key)) => Ok(counts::repeated_keys(key, Unit::Count, &limit)),
        ("accepted_values" | "not_accepted_values", Rule::Each(condition)) => {
            let wrong_values = Case::overall(limit.on(&test.column()?.under("distinct")));
            Ok(wrong_values.when([condition.clone().negated()]))
        }
        (_, Rule::Each(_)) if !["distinct", "table", "type"].iter().any(|word| name.contains(word)) => {
            Ok(case.allowing(most))
        }
        _ => Err("its failures are not records, so `warn_if` and `error_if` cannot be carried".into()),
    }
}
