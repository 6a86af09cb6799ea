//! Plans keys: what their cells are read as, and the guard that each key passes on its way to an exchange.

use std::sync::Arc;

use super::bind::labelled;
use super::builder::Builder;
use super::checks::{bind_test, filter_by};
use super::pipe::{KeyPart, Pipe, View};
use super::stream::Stream;
use super::{Counter, Filter, Key, KeyGuard, Role};
use crate::cases::{Expectation, texts};
use crate::engine::inputs::{BASELINE, OUTPUT, sample};
use crate::engine::ledger::Account;
use crate::expr::{self, Anchor, Expr, Fact, Gives, Op, Side, Written, internal};
use crate::value::key::KeyType;
use crate::value::{Arena, Types, Value};

/// The types that an expression seems to have on these rows.
pub fn types_of_key(builder: &Builder<'_>, pipe: &Pipe, expr: &Expr) -> Types {
    let of_all = |operands: &[Expr]| operands.iter().map(|operand| types_of_key(builder, pipe, operand)).collect();
    match expr.bare() {
        Expr::Literal(value) => Types::of(&value.get(&Arena::new())),
        Expr::Param(name) => types_of_key(builder, pipe, &builder.context.param(name)),
        Expr::Fact(Fact::File) => Types::TEXT,
        Expr::Fact(Fact::Now) => Types::TIME,
        Expr::Field(field) => {
            let reads = expr.reads_from(&builder.anchors(pipe));
            let Some(read) = reads.first().filter(|read| read.path == read.field()) else { return sample::UNKNOWN };
            let table = builder.table_of(pipe, &field.side);
            let mut types = builder.context.types_of_field(table, &read.path);
            // In a pair, a plain field may be read from the baseline's record.
            if field.side == Side::Own && pipe.view != View::Own {
                types |= builder.context.types_of_field(BASELINE, &read.path);
            }
            types
        }
        Expr::Apply(Op::Call(function, _), arguments) => match function.gives {
            Gives::Only(types) => types,
            Gives::Argument(first) => of_all(&arguments[first..]),
            Gives::Anything => sample::UNKNOWN,
        },
        Expr::Apply(Op::Compare(_) | Op::Between | Op::In(_) | Op::Contains | Op::Is { .. }, _) => Types::BOOLEAN,
        Expr::Apply(Op::Not | Op::And | Op::Or | Op::Quantify { .. }, _) => Types::BOOLEAN,
        _ => sample::UNKNOWN,
    }
}

pub fn key_part(builder: &mut Builder<'_>, label: String, types: Types) -> KeyPart {
    let key_type = KeyType::for_types(types);
    let notes_spellings = types.has(Types::CELL) && types != Types::CELL;
    KeyPart { key_type, notes_spellings, account: builder.open(Account::Key { label, planned: key_type }) }
}

/// Binds the parts of a key. A row on which one is an error is a violation of what `word` names, and goes no further.
pub fn keyed(builder: &mut Builder<'_>, pipe: &mut Pipe, word: &str, values: &[Expr], parts: &[KeyPart]) -> Vec<Expr> {
    if values.is_empty() {
        return Vec::new();
    }
    let span = builder.case.span.clone();
    let parts_as_test = Expectation { text: word.into(), span, arguments: values.to_vec(), rule: None, applies: None };
    let mut test = bind_test(builder, pipe, &parts_as_test, Role::Implied, pipe.view);
    let bound = std::mem::take(&mut test.arguments);

    let mut unless_error = bound.clone();
    unless_error.push(Expr::literal(Value::Bool(true)));
    test.arguments.push(Expr::call(&internal::UNLESS_ERROR, unless_error));
    let filter = filter_by(builder, pipe, test);
    guard(pipe, &bound, parts, Some(filter));
    bound.into_iter().zip(parts).map(|(value, part)| part.read(value)).collect()
}

/// The same for one bound value, whose error is left for the expression around it to deal with.
pub fn keyed_with_errors(pipe: &mut Pipe, value: Expr, part: KeyPart) -> Expr {
    guard(pipe, std::slice::from_ref(&value), &[part], None);
    part.read(value)
}

/// The key that the suite has written under `word`, for rows that meet only each other.
pub fn own_key(builder: &mut Builder<'_>, pipe: &mut Pipe, word: &str, written: &[Written]) -> Vec<Expr> {
    let mut parts = Vec::new();
    for part in written {
        let types = types_of_lone_key(builder, pipe, &part.expr);
        parts.push(key_part(builder, part.text.clone(), types));
    }
    let values: Vec<Expr> = written.iter().map(|part| part.expr.clone()).collect();
    keyed(builder, pipe, &format!("{word}: {}", texts(written)), &values, &parts)
}

/// One field of one file has no cells among other types, so no record has to be looked at.
pub fn types_of_lone_key(builder: &Builder<'_>, pipe: &Pipe, expr: &Expr) -> Types {
    let is_own_field = matches!(expr.bare(), Expr::Field(field) if field.side == Side::Own);
    let is_one_file = pipe.view == View::Own && builder.context.inputs.table(pipe.table).splits.len() == 1;
    if is_own_field && is_one_file { Types::NONE } else { types_of_key(builder, pipe, expr) }
}

/// The key of the rows' groups.
pub fn group_key(builder: &mut Builder<'_>, pipe: &mut Pipe) -> Vec<Expr> {
    if let Some(known) = &pipe.by {
        return known.clone();
    }
    let parts = builder.by_parts.clone().unwrap_or_else(|| plan_parts(builder, &builder.case.by));
    let values: Vec<Expr> = builder.case.by.iter().map(|by| by.expr.clone()).collect();
    let key = keyed(builder, pipe, &format!("by: {}", texts(&builder.case.by)), &values, &parts);
    builder.by_parts = Some(parts);
    pipe.by = Some(key.clone());
    key
}

/// The key of `per`, which parts each of those groups again.
pub fn per_key(builder: &mut Builder<'_>, pipe: &mut Pipe) -> Vec<Expr> {
    let per = &builder.case.per;
    let parts = builder.per_parts.clone().unwrap_or_else(|| plan_parts(builder, per));
    let values: Vec<Expr> = per.iter().map(|part| part.expr.clone()).collect();
    let key = keyed(builder, pipe, &format!("per: {}", texts(per)), &values, &parts);
    builder.per_parts = Some(parts);
    for (written, bound) in per.iter().zip(&key) {
        if let Some(undeclared) = builder.undeclared_null(pipe, &written.expr) {
            let [one, zero] = [1, 0].map(|count| Expr::literal(Value::integer(count)));
            let expr = bound.clone().is(expr::Test::Null).choose(one, zero);
            let counter = Counter { account: builder.open(Account::NullGroup { undeclared }), expr };
            pipe.stream.wrap(|rows| Stream::Count { rows, counter });
        }
    }
    key
}

fn plan_parts(builder: &mut Builder<'_>, key: &[Written]) -> Vec<KeyPart> {
    let case = builder.case;
    let own = builder.context.table_of(case, &Side::Own);
    let units_of = |table| Pipe { has_elements: case.elements.is_some(), ..Pipe::scan(table) };
    let mut pipes = vec![units_of(own)];
    if case.reads_baseline() {
        pipes.push(units_of(BASELINE));
    }
    pipes.extend(builder.context.folded_sources(builder.case).into_iter().map(Pipe::scan));

    let mut parts = Vec::new();
    for by in key {
        let types = match &pipes[..] {
            [only] => types_of_lone_key(builder, only, &by.expr),
            _ => pipes.iter().map(|pipe| types_of_key(builder, pipe, &by.expr)).collect(),
        };
        parts.push(key_part(builder, by.text.clone(), types));
    }
    parts
}

/// The output's rows and the baseline's, each with the key by which they pair.
pub fn sides_by_key(builder: &mut Builder<'_>) -> [(Stream, Key); 2] {
    let paths = &builder.context.suite.input.key;
    let fields: Vec<Expr> = paths.iter().map(|path| labelled(Anchor::Record, path)).collect();
    let mut parts = Vec::new();
    for path in paths {
        let types = builder.context.types_of_pair_key(path, &builder.case.old_path(path));
        parts.push(key_part(builder, path.to_string(), types));
    }
    [OUTPUT, BASELINE].map(|table| {
        let mut pipe = Pipe::scan(table);
        let mut values = keyed(builder, &mut pipe, "`input.key` names the record", &fields, &parts);
        for (value, path) in values.iter_mut().zip(paths) {
            if let Some(ignored) = builder.case.kind.comparison().and_then(|options| options.ignored_in(path)) {
                *value = value.clone().then(Op::Transform(Arc::new(ignored)));
            }
        }
        let key = if paths.is_empty() { Key::Ordinal } else { Key::Values(values) };
        (pipe.stream, key)
    })
}

fn guard(pipe: &mut Pipe, values: &[Expr], parts: &[KeyPart], without_errors: Option<Filter>) {
    let counter = |(value, part): (&Expr, &KeyPart)| Counter { account: part.account, expr: value.clone() };
    let guard = KeyGuard {
        parts: values.iter().zip(parts).map(counter).collect(),
        notes_spellings: parts.iter().any(|part| part.notes_spellings),
        without_errors,
    };
    pipe.stream.wrap(|rows| Stream::Key { rows, guard });
}
