//! The functions and keywords of SQL that mean the same in the common databases and here.

use crate::import::check::Carried;
use crate::import::term::Term;

/// Words that are no column, though they can stand where one does.
const KEYWORDS: &str = "all and any between case cast current_catalog current_role current_schema current_time \
    current_user distinct else exists false from in interval is like localtime localtimestamp none not null or select \
    session_user sysdate then true user when where";

pub fn call(name: &str, arguments: Vec<Term>) -> Carried<Term> {
    let function = match (name.to_lowercase().as_str(), arguments.as_slice()) {
        ("abs", [_]) => "abs",
        ("floor", [_]) => "floor",
        ("ceil" | "ceiling", [_]) => "ceil",
        ("round", [_] | [_, _]) => "round",
        ("lower", [_]) => "lower",
        ("upper", [_]) => "upper",
        ("length" | "char_length", [_]) => "len",
        ("coalesce", [_, _, ..]) | ("ifnull" | "nvl", [_, _]) => "coalesce",
        ("now" | "current_timestamp", []) => "now",
        ("current_date", []) => return Ok(today()),
        ("trim", [text]) => return Ok(trimmed(text)),
        _ => return Err(format!("the function `{name}` is not understood")),
    };
    Ok(Term::Call(function, arguments))
}

/// SQL trims only spaces, and our `trim` all white space.
fn trimmed(text: &Term) -> Term {
    Term::call("regex_replace", [text.clone(), Term::Text("^ +| +$".into()), Term::Text(String::new())])
}

/// A word with no parentheses after it.
pub fn word(word: &str) -> Carried<Term> {
    match word.to_lowercase().as_str() {
        truth @ ("true" | "false") => Ok(Term::word(truth)),
        "current_date" => Ok(today()),
        "current_timestamp" => Ok(Term::call("now", [])),
        lower if KEYWORDS.split(' ').any(|keyword| keyword == lower) => Err(format!("`{word}` is not understood")),
        _ => Ok(Term::field(word)),
    }
}

fn today() -> Term {
    Term::call("now", []).under("date")
}

/// Adding to a time counts days in SQL, and seconds here.
pub fn is_time(term: &Term) -> bool {
    matches!(term, Term::Call("now" | "date" | "time", _))
}
