//! Lets the `jsonschema` crate validate our values where they lie.

use std::borrow::Cow;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, JsonNumber, Node, NodeIdentity, Object};
use serde_json::Value as SerdeValue;

use crate::value::compare::{self, Tolerance};
use crate::value::{Arena, Member, Number, Value, key};

/// Names our values to the library, as one representation of JSON.
pub struct Ours;

#[derive(Clone, Copy)]
pub struct Instance<'a>(pub &'a Value<'a>);

pub struct Members<'a>(&'a [Member<'a>]);
pub struct Items<'a>(&'a [Value<'a>]);

impl Json for Ours {
    type Node<'a> = Instance<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>((): &mut (), string: &str, visit: impl FnOnce(Instance<'_>) -> T) -> T {
        visit(Instance(&Value::Text(string)))
    }
}

impl JsonNumber for Number<'_> {
    fn as_u64(&self) -> Option<u64> {
        match self.to_i64() {
            Some(integer) => integer.try_into().ok(),
            None => self.to_string().parse().ok(),
        }
    }

    fn as_i64(&self) -> Option<i64> {
        self.to_i64()
    }

    fn as_f64(&self) -> Option<f64> {
        Some(self.to_f64())
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.to_string().into()
    }

    /// The formats of numbers see this, so only an integer becomes one, and what is not finite is out of every range.
    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        let integer = self.as_i64().map(Into::into).or_else(|| self.as_u64().map(Into::into));
        let float = || serde_json::Number::from_f64(self.to_f64());
        let largest = || serde_json::Number::from_f64(f64::MAX).expect("it is finite");
        Cow::Owned(integer.or_else(float).unwrap_or_else(largest))
    }

    fn is_integer(&self) -> bool {
        Number::is_integer(*self)
    }

    fn is_written_as_integer(&self) -> bool {
        !matches!(self, Number::Small { scale: 1.., .. }) && Number::is_integer(*self)
    }
}

impl<'a> Node<'a, Ours> for Instance<'a> {
    type Object = Members<'a>;
    type Array = Items<'a>;
    type Number = Number<'a>;

    fn as_object(&self) -> Option<Members<'a>> {
        if let Value::Object(members) = *self.0 { Some(Members(members)) } else { None }
    }

    fn as_array(&self) -> Option<Items<'a>> {
        if let Value::List(items) = *self.0 { Some(Items(items)) } else { None }
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        match *self.0 {
            Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => Some(text.into()),
            Value::Time(time) => Some(time.to_string().into()),
            _ => None,
        }
    }

    #[inline(always)]
    fn as_number(&self) -> Option<Number<'a>> {
        match self.0 {
            Value::Number(number) => Some(*number),
            Value::Cell(cell) => Number::from_cell(cell),
            _ => None,
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Value::Bool(truth) = *self.0 { Some(truth) } else { None }
    }

    fn is_null(&self) -> bool {
        self.0.is_null()
    }

    fn json_type(&self) -> JsonType {
        match *self.0 {
            Value::Bool(_) => JsonType::Boolean,
            Value::Number(_) => JsonType::Number,
            Value::Text(_) | Value::Cell(_) | Value::Verbatim(_) | Value::Time(_) => JsonType::String,
            Value::List(_) => JsonType::Array,
            Value::Object(_) => JsonType::Object,
            Value::Missing | Value::Null | Value::Blank | Value::Error(..) | Value::Set(_) | Value::Packed(_) => {
                JsonType::Null
            }
        }
    }

    fn equals_value(&self, expected: &SerdeValue) -> bool {
        self.equals(expected, &|number| number.to_string())
    }

    fn to_value(&self) -> Cow<'a, SerdeValue> {
        Cow::Owned(match *self.0 {
            Value::Bool(truth) => truth.into(),
            Value::Number(number) => {
                number.to_string().parse().map_or_else(|_| number.to_string().into(), SerdeValue::Number)
            }
            Value::List(items) => items.iter().map(|item| Instance(item).to_value().into_owned()).collect(),
            Value::Object(members) => {
                members.iter().map(|(name, value)| (*name, Instance(value).to_value().into_owned())).collect()
            }
            _ => self.as_string().map_or(SerdeValue::Null, SerdeValue::from),
        })
    }

    /// Empty containers and equal scalars may share an address, but then they validate alike.
    fn identity(&self) -> Option<NodeIdentity> {
        // The tag's two low bits tell lists, objects and scalars apart.
        match *self.0 {
            Value::List(items) => Some(NodeIdentity::tagged(items.as_ptr().addr(), (items.len() as u32) << 2)),
            Value::Object(members) => {
                Some(NodeIdentity::tagged(members.as_ptr().addr(), (members.len() as u32) << 2 | 1))
            }
            _ => {
                let fingerprint = key::of_value(*self.0, &Arena::new());
                Some(NodeIdentity::tagged(fingerprint as usize, (self.json_type() as u32) << 2 | 2))
            }
        }
    }
}

impl Instance<'_> {
    /// Equality with a value of the schema. `spell` gives the digits that a number was written with.
    pub fn equals(&self, expected: &SerdeValue, spell: &dyn Fn(&serde_json::Number) -> String) -> bool {
        let same = |value: &Value<'_>, expected| Instance(value).equals(expected, spell);
        match (*self.0, expected) {
            (Value::Text(text) | Value::Cell(text) | Value::Verbatim(text), SerdeValue::String(expected)) => {
                text == expected
            }
            (value, SerdeValue::String(expected)) => {
                compare::equal(&value, &Value::Text(expected), &Tolerance::NONE, &Arena::new()) == Ok(true)
            }
            (value, SerdeValue::Null) => value.is_null(),
            (value, SerdeValue::Bool(expected)) => value.boolean() == Ok(*expected),
            (_, SerdeValue::Number(expected)) => {
                let Some(number) = self.as_number() else { return false };
                Number::parse(&spell(expected)).is_some_and(|expected| number.equals(expected))
            }
            (Value::List(items), SerdeValue::Array(expected)) => {
                items.len() == expected.len() && items.iter().zip(expected).all(|(item, expected)| same(item, expected))
            }
            (Value::Object(members), SerdeValue::Object(expected)) => {
                let is_expected =
                    |(name, value): &Member<'_>| expected.get(*name).is_some_and(|expected| same(value, expected));
                members.len() == expected.len() && members.iter().all(is_expected)
            }
            _ => false,
        }
    }
}

impl<'a> Object<'a, Ours> for Members<'a> {
    type Node = Instance<'a>;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &Box<str>) -> Option<Instance<'a>> {
        self.0.iter().find(|(name, _)| *name == &**key).map(|(_, value)| Instance(value))
    }

    fn members(&self) -> Self::MembersIter {
        Members(self.0)
    }
}

impl<'a> Array<'a, Ours> for Items<'a> {
    type Node = Instance<'a>;
    type ElementsIter = Items<'a>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        Items(self.0)
    }

    fn is_unique(&self) -> bool {
        // Inside a list, key text tells 1 from "1".
        let arena = Arena::new();
        let mut seen = foldhash::HashSet::default();
        for item in self.0.chunks(1) {
            if !seen.insert(key::of_value(Value::List(item), &arena)) {
                return false;
            }
        }
        true
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Instance<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.split_off_first().map(|(name, value)| (*name, Instance(value)))
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Instance<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.split_off_first().map(Instance)
    }
}
