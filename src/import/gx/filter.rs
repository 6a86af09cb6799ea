//! `row_condition`, as a text or as the tree of conditions that later versions write.

use crate::import::arguments::{Arguments, boolean, field, list, text, value, values};
use crate::import::check::Carried;
use crate::import::sql::{Language, translate};
use crate::import::term::Term;
use crate::syntax::{Content, Node};

pub fn read(arguments: &mut Arguments<'_>) -> Carried<Option<Term>> {
    let parser = arguments.optional("condition_parser", text)?;
    arguments.optional("row_condition", |node| condition(node, parser))
}

fn condition(node: &Node, parser: Option<&str>) -> Carried<Term> {
    if !matches!(node.content, Content::Map(_)) {
        return written(text(node)?, parser);
    }
    let mut keys = Arguments::of(Some(node))?;
    let parts = |node| list(node, |part| condition(part, parser));
    let term = match keys.required("type", text)? {
        "and" => Term::all(keys.required("conditions", parts)?),
        "or" => Term::any(keys.required("conditions", parts)?),
        "nullity" => keys.required("column", column)?.is_null().negated_if(!keys.required("is_null", boolean)?),
        "comparison" => comparison(&mut keys)?,
        "pass_through" => written(keys.required("pass_through_filter", text)?, parser.or(Some("pandas")))?,
        other => return Err(format!("a condition of the type `{other}` is not understood")),
    };
    keys.finish()?;
    Ok(term)
}

fn written(source: &str, parser: Option<&str>) -> Carried<Term> {
    match parser {
        None | Some("pandas" | "great_expectations" | "great_expectations__experimental__") => {
            translate(source, Language::Pandas)
        }
        // Spark reads double quotes as text, where other SQL reads a name.
        Some("spark") if !source.contains('"') => translate(source, Language::Sql),
        Some(other) => Err(format!("`{source}` is not understood under the parser `{other}`")),
    }
}

fn column(node: &Node) -> Carried<Term> {
    Arguments::of(Some(node))?.required("name", field)
}

fn comparison(keys: &mut Arguments<'_>) -> Carried<Term> {
    let column = keys.required("column", column)?;
    let operator = match keys.required("operator", text)? {
        "IN" => return Ok(column.among(keys.required("parameter", values)?)),
        "NOT_IN" => return Ok(column.among(keys.required("parameter", values)?).negated().or_unknown()),
        "!=" => return Ok(column.infix("!=", keys.required("parameter", value)?).or_unknown()),
        "==" => "=",
        other => {
            let known = ["<", "<=", ">", ">="].into_iter().find(|known| *known == other);
            known.ok_or_else(|| format!("the operator `{other}` is not understood"))?
        }
    };
    Ok(column.infix(operator, keys.required("parameter", value)?))
}
