//! Arrow arrays to columns, which use them in place wherever they can.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, Field, Fields};

use super::{Meaning, scalars};
use crate::column::{Column, Decimals, Dictionary, Floats, Lists, Nulls, Precision, Structs, TextArray, Texts};
use crate::value::{Arena, Member, Step, Value, key};

/// Up to so many names are compared with each other faster than they are hashed.
const FEW_MEMBERS: usize = 16;

/// Keeps the slices of child arrays for as long as columns borrow from them.
pub type Slices = typed_arena::Arena<ArrayRef>;

/// Where the columns of one batch get their memory.
#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    pub arena: &'a Arena,
    pub slices: &'a Slices,
}

impl<'a> Conversion<'a> {
    pub fn column(self, field: &Field, array: &'a dyn Array) -> Result<Column<'a>, String> {
        let arena = self.arena;
        let nulls = self.nulls(array);
        let texts = |array| Column::Texts(arena.alloc(Texts::new(array, nulls)));
        let floats = |values| Column::Floats(arena.alloc(Floats { values, nulls }));
        Ok(match array.data_type() {
            DataType::Int64 if field.extension_type_name() == Some("pandas.period") => {
                return Err(
                    "a column has the type pandas.period, which regcheck does not read; make it text or a timestamp"
                        .into(),
                );
            }
            DataType::Utf8 if let Some(meaning @ (Meaning::Numeric | Meaning::SqlLiteral)) = Meaning::of(field) => {
                let values = scalars::spelled(meaning, array.as_string(), arena);
                nulls.overwrite(values, Value::Null);
                Column::new(values)
            }
            DataType::Utf8 => texts(TextArray::Offsets(array.as_string())),
            DataType::LargeUtf8 => texts(TextArray::LargeOffsets(array.as_string())),
            DataType::Utf8View => texts(TextArray::Views(array.as_string_view())),
            DataType::Float32 => floats(Precision::Single(array.as_primitive::<Float32Type>().values())),
            DataType::Float64 => floats(Precision::Double(array.as_primitive::<Float64Type>().values())),
            DataType::Dictionary(..) => self.dictionary(field, array, nulls)?,
            DataType::Struct(fields) => self.structs(fields, array.as_struct().columns(), array.len(), nulls)?,
            DataType::Map(..) => self.maps(array, nulls)?,
            DataType::List(item) => {
                let lists = array.as_list::<i32>();
                self.lists(item, lists.values(), lists.value_offsets().iter().map(|offset| *offset as usize), nulls)?
            }
            DataType::LargeList(item) => {
                let lists = array.as_list::<i64>();
                self.lists(item, lists.values(), lists.value_offsets().iter().map(|offset| *offset as usize), nulls)?
            }
            DataType::FixedSizeList(item, length) => {
                let offsets = (0..array.len() + 1).map(|row| row * *length as usize);
                self.lists(item, array.as_fixed_size_list().values(), offsets, nulls)?
            }
            _ if let Some((mantissas, scale)) = self.mantissas(field, array) => {
                Column::Decimals(arena.alloc(Decimals { mantissas, scale, nulls }))
            }
            other => {
                let unread = || format!("a column has the type {other}, which regcheck does not read");
                let values = scalars::values(field, array, arena).ok_or_else(unread)?;
                nulls.overwrite(values, Value::Null);
                Column::new(values)
            }
        })
    }

    /// The column at a path of names below each value. Only the struct members on the way are converted.
    pub fn column_at(self, field: &Field, array: &'a dyn Array, steps: &[Step]) -> Result<Column<'a>, String> {
        let (Some(structs), [Step::Name(name), rest @ ..]) = (array.as_struct_opt(), steps) else {
            return Ok(self.column(field, array)?.walk(steps, self.arena));
        };
        let Some((index, member)) = structs.fields().find(name) else { return Ok(Column::MISSING) };
        let found = self.column_at(member, structs.column(index), rest)?;
        let nulls = self.nulls(array);
        if nulls.flags().is_none() {
            return Ok(found);
        }
        let values = found.values(self.arena);
        Ok(Column::from_fn(
            array.len(),
            self.arena,
            |row| if nulls.has(row) { Value::Missing } else { values.get(row) },
        ))
    }

    pub fn structs(
        self,
        fields: &'a Fields,
        arrays: &'a [ArrayRef],
        rows: usize,
        nulls: Nulls<'a>,
    ) -> Result<Column<'a>, String> {
        let members = self.arena.alloc_slice_fill_copy(fields.len(), ("", Column::MISSING));
        for ((field, array), member) in fields.iter().zip(arrays).zip(members.iter_mut()) {
            *member = (field.name(), self.column(field, array)?);
        }
        Ok(Column::Structs(self.arena.alloc(Structs { members, rows, nulls })))
    }

    fn nulls(self, array: &dyn Array) -> Nulls<'a> {
        let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else { return Nulls::NONE };
        let is_null = self.arena.alloc_slice_fill_copy(array.len(), true);
        for (start, end) in nulls.valid_slices() {
            is_null[start..end].fill(false);
        }
        Nulls::new(is_null)
    }

    /// The mantissas and the scale, for integers and decimals that fit.
    fn mantissas(self, field: &Field, array: &'a dyn Array) -> Option<(&'a [i64], u8)> {
        let mantissas = match array.data_type() {
            DataType::Int64 => array.as_primitive::<Int64Type>().values(),
            DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().values(),
            DataType::Int8 if Meaning::of(field) == Some(Meaning::Bool8) => return None,
            DataType::Int8 => self.widened::<Int8Type>(array)?,
            DataType::Int16 => self.widened::<Int16Type>(array)?,
            DataType::Int32 => self.widened::<Int32Type>(array)?,
            DataType::UInt8 => self.widened::<UInt8Type>(array)?,
            DataType::UInt16 => self.widened::<UInt16Type>(array)?,
            DataType::UInt32 => self.widened::<UInt32Type>(array)?,
            DataType::UInt64 => self.widened::<UInt64Type>(array)?,
            DataType::Decimal32(..) => self.widened::<Decimal32Type>(array)?,
            DataType::Decimal128(..) => self.widened::<Decimal128Type>(array)?,
            _ => return None,
        };
        let scale = match array.data_type() {
            DataType::Decimal32(_, scale) | DataType::Decimal64(_, scale) | DataType::Decimal128(_, scale) => *scale,
            _ => 0,
        };
        Some((mantissas, u8::try_from(scale).ok().filter(|scale| *scale <= Decimals::MAX_SCALE)?))
    }

    fn widened<T: ArrowPrimitiveType<Native: TryInto<i64>>>(self, array: &dyn Array) -> Option<&'a [i64]> {
        let integers = array.as_primitive::<T>().values().iter().map(|integer| (*integer).try_into());
        self.arena.alloc_slice_try_fill_iter(integers).ok().map(|integers| &*integers)
    }

    fn dictionary(self, field: &Field, array: &'a dyn Array, nulls: Nulls<'a>) -> Result<Column<'a>, String> {
        let dictionary = array.as_any_dictionary();
        let count = dictionary.values().len();
        // The entries are converted for each batch, so a large dictionary is looked up instead.
        if count > array.len() {
            let taken = arrow_select::take::take(dictionary.values(), dictionary.keys(), None)
                .map_err(|cause| cause.to_string())?;
            return self.column(field, &*self.slices.alloc(taken));
        }
        let stored = self.column(field, dictionary.values())?.values(self.arena).stored();
        let entries =
            self.arena.alloc_slice_fill_with(count + 1, |index| stored.get(index).copied().unwrap_or(Value::Null));

        let key_field = Field::new("", dictionary.keys().data_type().clone(), true);
        let (stored_keys, _) = self.mantissas(&key_field, dictionary.keys()).ok_or("a dictionary has a damaged key")?;
        let keys = self.arena.alloc_slice_fill_iter(stored_keys.iter().map(|key| *key as u32));
        nulls.overwrite(keys, count as u32);
        if keys.iter().max().is_some_and(|key| *key as usize > count) {
            return Err("a dictionary has a damaged key".into());
        }
        Ok(Column::Dictionary(self.arena.alloc(Dictionary { keys, entries })))
    }

    /// The offsets from 0, and the part of a child array that they cover. A slice of a list shares its whole child.
    fn covered(self, child: &ArrayRef, offsets: impl ExactSizeIterator<Item = usize>) -> (&'a [usize], &'a dyn Array) {
        let offsets = self.arena.alloc_slice_fill_iter(offsets);
        let start = offsets[0];
        for offset in offsets.iter_mut() {
            *offset -= start;
        }
        let part = child.slice(start, offsets[offsets.len() - 1]);
        (offsets, &*self.slices.alloc(part))
    }

    fn lists(
        self,
        item: &Field,
        child: &ArrayRef,
        offsets: impl ExactSizeIterator<Item = usize>,
        nulls: Nulls<'a>,
    ) -> Result<Column<'a>, String> {
        let (offsets, items) = self.covered(child, offsets);
        Ok(Column::Lists(self.arena.alloc(Lists { offsets, items: self.column(item, items)?, nulls })))
    }

    fn maps(self, array: &'a dyn Array, nulls: Nulls<'a>) -> Result<Column<'a>, String> {
        let arena = self.arena;
        let maps = array.as_map();
        let fields = maps.entries().fields();
        let stored_offsets = || maps.value_offsets().iter().map(|offset| *offset as usize);
        let (offsets, keys) = self.covered(maps.keys(), stored_offsets());
        let (_, contents) = self.covered(maps.values(), stored_offsets());
        let keys = self.column(&fields[0], keys)?.values(arena).stored();
        let contents = self.column(&fields[1], contents)?.values(arena).stored();

        let names = keys.iter().map(|name| key::text(*name, arena).unwrap_or_default());
        let members = &*arena.alloc_slice_fill_iter(names.zip(contents.iter().copied()));
        let objects = offsets.windows(2).map(|ends| &members[ends[0]..ends[1]]);
        if objects.clone().any(repeats_a_name) {
            return Err("a map repeats a key, and only one of its values could be checked".into());
        }
        let values = arena.alloc_slice_fill_iter(objects.map(Value::Object));
        nulls.overwrite(values, Value::Null);
        Ok(Column::new(values))
    }
}

fn repeats_a_name(members: &[Member<'_>]) -> bool {
    if members.len() <= FEW_MEMBERS {
        return (1..members.len()).any(|at| members[..at].iter().any(|(name, _)| *name == members[at].0));
    }
    let names: foldhash::HashSet<&str> = members.iter().map(|(name, _)| *name).collect();
    names.len() < members.len()
}
