//! A list of dicts as packed records.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::read::PackedRecords;
use crate::value::{Arena, Number, Time, Value};

const MAX_DEPTH: usize = 128;

pub fn pack(name: &str, records: &Bound<'_, PyAny>) -> PyResult<PackedRecords> {
    let py = records.py();
    let classify = py.import("regcheck._values")?.getattr("classify")?;
    let mut packed = PackedRecords::default();
    let mut arena = Arena::new();
    for (index, record) in records.try_iter()?.enumerate() {
        arena.reset();
        let converter = Converter { classify: &classify, arena: &arena };
        let place =
            |cause: PyErr| PyErr::from_type(cause.get_type(py), format!("{name}, item {index}: {}", cause.value(py)));
        match converter.value(&record?, 0).map_err(place)? {
            record @ Value::Object(_) => packed.push(&record),
            _ => return Err(place(PyTypeError::new_err("it is no dict"))),
        }
        py.check_signals()?;
    }
    Ok(packed)
}

struct Converter<'a, 'py> {
    /// Knows the types that are not built in.
    classify: &'a Bound<'py, PyAny>,
    arena: &'a Arena,
}

impl<'a> Converter<'a, '_> {
    fn value(&self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value<'a>> {
        if depth > MAX_DEPTH {
            return Err(PyValueError::new_err("it is nested deeper than the limit of 128"));
        }
        if object.is_none() {
            Ok(Value::Null)
        } else if let Ok(text) = object.cast::<PyString>() {
            Ok(Value::Text(self.text(text)?))
        } else if let Ok(truth) = object.cast::<PyBool>() {
            Ok(Value::Bool(truth.is_true()))
        } else if object.is_instance_of::<PyInt>()
            && let Ok(integer) = object.extract()
        {
            Ok(Value::integer(integer))
        } else if let Ok(float) = object.cast::<PyFloat>() {
            Ok(Value::Number(Number::from_f64(float.value())))
        } else if let Ok(dict) = object.cast::<PyDict>() {
            self.object(dict.iter(), depth)
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
            let items = object.try_iter()?.map(|item| self.value(&item?, depth + 1));
            Ok(Value::List(self.arena.alloc_slice_copy(&items.collect::<PyResult<Vec<_>>>()?)))
        } else {
            self.other(object, depth)
        }
    }

    fn object<'py>(
        &self,
        members: impl Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)>,
        depth: usize,
    ) -> PyResult<Value<'a>> {
        let mut converted = Vec::new();
        for (name, value) in members {
            let name = name.cast::<PyString>().map_err(|_| PyTypeError::new_err("a dict has a key that is no str"))?;
            converted.push((self.text(name)?, self.value(&value, depth + 1)?));
        }
        Ok(Value::Object(self.arena.alloc_slice_copy(&converted)))
    }

    fn other(&self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value<'a>> {
        let (kind, simpler): (String, Bound<'_, PyAny>) = self.classify.call1((object,))?.extract()?;
        if kind == "value" {
            return self.value(&simpler, depth + 1);
        }
        let text = self.text(simpler.cast::<PyString>()?)?;
        let value =
            if kind == "time" { Time::parse(text).map(Value::Time) } else { Number::parse(text).map(Value::Number) };
        value.ok_or_else(|| PyValueError::new_err(format!("a {kind} is out of range")))
    }

    fn text(&self, text: &Bound<'_, PyString>) -> PyResult<&'a str> {
        let text = text.to_cow().map_err(|_| PyValueError::new_err("a str holds a lone surrogate"))?;
        Ok(self.arena.alloc_str(&text))
    }
}
