//! What other schema languages write, and what to write in its place. JSON Schema passes over all of it.

use serde_json::Value as Json;

const ADD_UNIQUE_CASE: &str = "a schema sees one record at a time; add a case with `unique: FIELD`";
const FORBID_NULL: &str = "remove it, give a `type` without \"null\", and list the name under the object's `required`";
const REQUIRE: &str = "list the names on the object that has them, as in `required: [id]`";
const FORBID_OTHERS: &str = "write `additionalProperties: false`";

/// Assertions from Cerberus, Frictionless, pandera, dbt, MongoDB, pydantic, Avro, Ajv and draft 3, with the advice.
/// The names are as `simplify` leaves them.
const ASSERTIONS: &[(&[&str], &str)] = &[
    (&["unique", "isunique", "distinct", "uniquekey", "uniquekeys", "primarykey", "primarykeys"], ADD_UNIQUE_CASE),
    (&["uniqueitemproperties"], "add a case with `for: LIST[*]` and `unique: FIELD`"),
    (&["notnull", "nonnull", "notnullable", "nonnullable"], FORBID_NULL),
    (&["require", "requireall", "isrequired", "mandatory", "requiredfields", "requiredproperties"], REQUIRE),
    (&["requires"], "write `dependentRequired`"),
    (&["min", "ge", "gte", "minvalue", "mininclusive", "greaterthanorequalto"], "write `minimum`"),
    (&["max", "le", "lte", "maxvalue", "maxinclusive", "lessthanorequalto"], "write `maximum`"),
    (&["gt", "greaterthan", "minexclusive"], "write `exclusiveMinimum`"),
    (&["lt", "lessthan", "maxexclusive"], "write `exclusiveMaximum`"),
    (&["range", "inrange", "between", "acceptedrange"], "write `minimum` and `maximum`"),
    (&["positive", "nonnegative"], "write `exclusiveMinimum: 0` or `minimum: 0`"),
    (&["divisibleby", "decimalplaces", "maxdecimal"], "write `multipleOf`, such as 0.01 for two decimal places"),
    (&["maxdigits"], "write `minimum`, `maximum` and `multipleOf`"),
    (
        &["length", "minlen", "maxlen", "minsize", "maxsize", "strlength", "notempty", "nonempty", "notblank"],
        "write `minLength` and `maxLength` for text, or `minItems` and `maxItems` for a list",
    ),
    (&["regex", "regexp", "matches", "strmatches", "strcontains", "strstartswith", "strendswith"], "write `pattern`"),
    (&["allowed", "allowedvalues", "acceptedvalues", "validvalues", "choices", "isin", "symbols"], "write `enum`"),
    (&["eq", "equals", "equalto"], "write `const`"),
    (&["ne", "notequalto", "forbidden", "notin", "noneof", "disallow", "excludes"], "write `not`"),
    (&["bsontype", "dtype"], "write `type`, with one of JSON's types"),
    (&["extends"], "write `allOf`"),
    (&["elements"], "write `items`"),
    (&["keysrules", "keyschema", "patternrequired"], "write `propertyNames`"),
    (&["valuesrules", "valueschema"], "write `additionalProperties`"),
    (&["fields", "columns", "optionalproperties"], "write `properties`, with a schema under each field's name"),
    (&["schema", "$jsonschema"], "put its content in its place, or under `properties` or `items`"),
    (
        &["constraints", "checks", "tests", "datatests", "expectations", "validators", "validate", "checkwith"],
        "write each check as a keyword of the property, such as `minimum` or `enum`, or as a case of its own",
    ),
    (
        &["foreignkey", "foreignkeys", "relationships"],
        "declare the other table under `sources`, and add a case with `each: FIELD in SOURCE.values(KEY)`",
    ),
    (
        &["formatminimum", "formatmaximum", "formatexclusiveminimum", "formatexclusivemaximum"],
        "compare the field in a case with `each`",
    ),
];

/// These assert something only when they are `false`.
const PERMISSIONS: &[(&[&str], &str)] = &[
    (&["nullable", "isnullable", "allownull", "allownone"], FORBID_NULL),
    (&["optional"], REQUIRE),
    (&["empty", "allowempty", "allowblank"], "write `minLength: 1` for text, or `minItems: 1` for a list"),
    (&["allowunknown"], FORBID_OTHERS),
    (&["allowduplicates"], ADD_UNIQUE_CASE),
    (&["allowinfnan"], "write `minimum` and `maximum`"),
];

/// What to write instead, if this is an assertion of another dialect.
pub fn advice(keyword: &str, value: &Json) -> Option<&'static str> {
    let name = simplify(keyword);
    let table = match (name.as_str(), value) {
        ("required", Json::Bool(true)) => return Some(REQUIRE),
        ("mode", _) if *value == "REQUIRED" => return Some(FORBID_NULL),
        ("extra", _) if *value == "forbid" => return Some(FORBID_OTHERS),
        // `unique: false` asks for nothing, and `nullable: false` does.
        (_, Json::Bool(false)) => PERMISSIONS,
        _ => ASSERTIONS,
    };
    let (_, advice) = table.iter().find(|(names, _)| names.contains(&name.as_str()))?;
    Some(advice)
}

/// Makes one name of `not_null`, `not-null` and `notNull`.
fn simplify(keyword: &str) -> String {
    keyword.replace(['_', '-', ' '], "").to_lowercase()
}

pub fn is_api_document(json: &Json) -> bool {
    ["openapi", "swagger", "asyncapi"].iter().any(|key| json.get(key).is_some())
}

/// What this is and what to write instead, if it is recognisably another tool's file.
pub fn other_tool(json: &Json) -> Option<(&'static str, &'static str)> {
    const TRANSLATE: &str = "write a JSON Schema, as in `{required: [id], properties: {id: {type: integer}}}`";
    let has_list = |key| json.get(key).is_some_and(Json::is_array);
    let has_dbt_tables = has_list("sources") || has_list("seeds") || has_list("snapshots");
    if is_api_document(json) {
        Some(("a whole API document", "name one of its schemas, as in `{$ref: 'FILE#/components/schemas/NAME'}`"))
    } else if has_list("models") || (has_dbt_tables && json.get("version").is_some()) {
        Some(("a dbt file", TRANSLATE))
    } else if has_list("fields") {
        Some(("an Avro, Spark, BigQuery or Frictionless schema", TRANSLATE))
    } else if json.is_array() {
        Some(("a list, such as a BigQuery schema", TRANSLATE))
    } else {
        None
    }
}
