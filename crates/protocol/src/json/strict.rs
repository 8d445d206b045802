use std::cell::Cell;
use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

/// Bound (Requests): Levels of nesting in a request's JSON.
pub const MAX_DEPTH: usize = 100;
/// A parsed value takes many times the bytes of its text.
///
/// Bound (Requests): Values in a request's JSON.
const MAX_VALUES: usize = 1_000_000;
/// Of one value in a tree, with the spare room of the array or the object that holds it.
const VALUE_BYTES: usize = 160;

/// Parses JSON that every reader agrees on: no key twice, no nesting past [`MAX_DEPTH`], and a bounded size.
pub fn parse_strict(text: &str) -> serde_json::Result<Value> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let value = Strict { depth: 0, values: &Cell::new(0) }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// About the most memory that parsing and checking `text` takes, found without doing so.
pub fn working_bytes(text: &[u8]) -> usize {
    let [commas, arrays, objects] = [b',', b'[', b'{'].map(|mark| memchr::memchr_iter(mark, text).count());
    4 * text.len() + VALUE_BYTES * (commas + arrays + 2 * objects).min(2 * MAX_VALUES)
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    depth: usize,
    values: &'a Cell<usize>,
}

impl Strict<'_> {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    /// A collection's first growth makes room for several, which a chain of single members would waste at each level.
    fn first_capacity(self) -> usize {
        if self.depth < 2 { 3 } else { 1 }
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.values.replace(self.values.get() + 1) == MAX_VALUES {
            return Err(D::Error::custom(format_args!("more than the limit of {MAX_VALUES} values")));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(inner)? {
            if items.is_empty() {
                items.reserve_exact(self.first_capacity());
            }
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut members = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            if members.is_empty() {
                members = Map::with_capacity(self.first_capacity());
            }
            match members.entry(key) {
                Entry::Occupied(taken) => return Err(super::duplicate_key(taken.key())),
                Entry::Vacant(free) => free.insert(map.next_value_seed(inner)?),
            };
        }
        Ok(Value::Object(members))
    }
}
