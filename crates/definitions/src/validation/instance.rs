//! Arguments as the validator sees them. It can't be interrupted, but it learns of them only through these methods,
//! so each spends from the budget.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson, cmp};
use metering::spend;
use serde_json::{Map, Number, Value};

use crate::pattern::Compiled;

/// Each includes what the validator does with the answer.
const STEPS_PER_LOOK: usize = 10;
const STEPS_PER_LOOKUP: usize = 30;
const STEPS_PER_HASH: usize = 50;
/// More than its time, since every error is kept in memory until the last is found.
const STEPS_PER_ERROR: usize = 2000;
/// In comparing, hashing or counting text.
const BYTES_PER_STEP: usize = 8;

pub(super) struct Metered;

/// What holds for one pass over the arguments.
pub(super) struct Pass<'a> {
    /// Those of every `patternProperties` in the schema, which the validator matches with its own engine.
    pub key_patterns: &'a [Compiled],
    pub skips_patterns: bool,
}

/// A value, an object's members or an array's items.
pub(super) struct Instance<'a, T: ?Sized = Value> {
    value: &'a T,
    pub pass: &'a Pass<'a>,
    /// Every error about it has a copy of its path.
    path_bytes: usize,
}

impl<T: ?Sized> Clone for Instance<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Instance<'_, T> {}

impl<'a, T: ?Sized> Instance<'a, T> {
    pub fn root(value: &'a T, pass: &'a Pass<'a>) -> Self {
        Self { value, pass, path_bytes: 0 }
    }

    fn with<U: ?Sized>(self, value: &'a U, step_bytes: usize) -> Instance<'a, U> {
        Instance { value, pass: self.pass, path_bytes: self.path_bytes + step_bytes }
    }

    fn look(self) -> &'a T {
        spend(STEPS_PER_LOOK);
        self.value
    }
}

impl<'a> Instance<'a> {
    fn read(self) -> &'a Value {
        spend(STEPS_PER_LOOK + self.value.as_str().map_or(0, str::len) / BYTES_PER_STEP);
        self.value
    }
}

impl Json for Metered {
    type Node<'a> = Instance<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), string: &str, visit: impl FnOnce(Instance<'_>) -> T) -> T {
        spend(STEPS_PER_LOOKUP + string.len() / BYTES_PER_STEP);
        visit(Instance::root(&Value::from(string), &Pass { key_patterns: &[], skips_patterns: false }))
    }
}

impl<'a> Node<'a, Metered> for Instance<'a> {
    type Object = Instance<'a, Map<String, Value>>;
    type Array = Instance<'a, [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        self.look().as_object().map(|members| self.with(members, 0))
    }

    fn as_array(&self) -> Option<Self::Array> {
        self.look().as_array().map(|items| self.with(items.as_slice(), 0))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.read().as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        // For `multipleOf`, a fraction is written out in digits.
        spend(if self.value.is_f64() { STEPS_PER_LOOKUP } else { 0 });
        self.look().as_number()
    }

    fn is_number(&self) -> bool {
        self.look().is_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn string_length(&self) -> Option<u64> {
        Node::<SerdeJson>::string_length(&self.read())
    }

    fn string_length_within(&self, least: u64, most: u64) -> Option<bool> {
        Node::<SerdeJson>::string_length_within(&self.read(), least, most)
    }

    fn equals_value(&self, expected: &Value) -> bool {
        spend(steps_to_compare(expected));
        cmp::equal(self.value, expected)
    }

    /// The validator asks for this only to make an error.
    fn to_value(&self) -> Cow<'a, Value> {
        spend(STEPS_PER_ERROR + self.path_bytes * 4 + self.value.as_str().map_or(0, str::len) / 2);
        Cow::Borrowed(self.value)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        spend(STEPS_PER_LOOKUP);
        Node::<SerdeJson>::identity(&self.value)
    }
}

pub(super) struct Children<'a, T: ?Sized, I> {
    parent: Instance<'a, T>,
    rest: I,
}

impl<'a> Iterator for Children<'a, Map<String, Value>, serde_json::map::Iter<'a>> {
    type Item = (&'a str, Instance<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.rest.next()?;
        spend(STEPS_PER_LOOKUP + key.len() / BYTES_PER_STEP);
        self.parent.pass.key_patterns.iter().for_each(|pattern| pattern.spend_for_validator(key));
        Some((key, self.parent.with(value, key.len() + 1)))
    }
}

impl<'a> Iterator for Children<'a, [Value], std::slice::Iter<'a, Value>> {
    type Item = Instance<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        spend(STEPS_PER_LOOK);
        self.rest.next().map(|item| self.parent.with(item, 4))
    }
}

impl<'a> Object<'a, Metered> for Instance<'a, Map<String, Value>> {
    type Node = Instance<'a>;
    type MemberName = &'a str;
    type MembersIter = Children<'a, Map<String, Value>, serde_json::map::Iter<'a>>;

    fn len(&self) -> usize {
        self.value.len()
    }

    fn get(&self, key: &String) -> Option<Instance<'a>> {
        spend(STEPS_PER_LOOKUP + key.len() / BYTES_PER_STEP);
        Object::<SerdeJson>::get(&self.value, key).map(|value| self.with(value, key.len() + 1))
    }

    fn members(&self) -> Self::MembersIter {
        Children { parent: *self, rest: self.value.iter() }
    }

    fn try_for_each_name_node<B>(
        &self,
        (): &mut (),
        mut visit: impl FnMut(Instance<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.value.keys().try_for_each(|key| {
            spend(STEPS_PER_LOOKUP + key.len() / BYTES_PER_STEP);
            visit(Instance {
                value: &Value::from(key.as_str()),
                pass: self.pass,
                path_bytes: self.path_bytes,
            })
        })
    }
}

impl<'a> Array<'a, Metered> for Instance<'a, [Value]> {
    type Node = Instance<'a>;
    type ElementsIter = Children<'a, [Value], std::slice::Iter<'a, Value>>;

    fn len(&self) -> usize {
        self.value.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        Children { parent: *self, rest: self.value.iter() }
    }

    /// The validator's own hash is the same for all of `[]`, `[[]]` and `[[],[]]`, which makes its check quadratic.
    fn is_unique(&self) -> bool {
        if self.value.len() < 2 {
            return true;
        }
        let keys = RandomState::new();
        spend(self.value.len() * STEPS_PER_HASH);
        let mut hashed = Vec::from_iter(self.value.iter().map(|item| (hash(item, &keys), item)));
        hashed.sort_unstable_by_key(|(hash, _)| *hash);
        hashed.chunk_by(|a, b| a.0 == b.0).all(|alike| {
            (1..alike.len()).all(|at| alike[..at].iter().all(|(_, other)| !cmp::equal(alike[at].1, other)))
        })
    }
}

/// The same for values that JSON Schema takes for equal, such as `1` and `1.0`.
fn hash(value: &Value, keys: &RandomState) -> u64 {
    spend(STEPS_PER_HASH);
    let of_text = |text: &str| {
        spend(text.len() / 2);
        keys.hash_one(text)
    };
    match value {
        Value::Null => keys.hash_one(0_u8),
        Value::Bool(flag) => keys.hash_one((1_u8, flag)),
        Value::Number(number) => {
            let double = number.as_f64().unwrap_or_default();
            let is_whole = double.fract() == 0.0 && double.abs() <= u64::MAX as f64;
            match number.as_i128().or(is_whole.then_some(double as i128)) {
                Some(whole) => keys.hash_one((2_u8, whole)),
                None => keys.hash_one((3_u8, double.to_bits())),
            }
        }
        Value::String(text) => keys.hash_one((4_u8, of_text(text))),
        Value::Array(items) => {
            items.iter().fold(keys.hash_one(5_u8), |before, item| keys.hash_one((before, hash(item, keys))))
        }
        Value::Object(members) => {
            let each = members.iter().map(|(key, member)| keys.hash_one((of_text(key), hash(member, keys))));
            keys.hash_one((6_u8, each.fold(0, u64::wrapping_add)))
        }
    }
}

fn steps_to_compare(value: &Value) -> usize {
    let within: usize = match value {
        Value::String(text) => text.len() / BYTES_PER_STEP,
        Value::Array(items) => items.iter().map(steps_to_compare).sum(),
        Value::Object(members) => {
            members.values().map(|member| STEPS_PER_LOOKUP + steps_to_compare(member)).sum()
        }
        _ => 0,
    };
    STEPS_PER_LOOK + within
}
