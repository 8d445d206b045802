//! Reading what a user wrote, in a file, a variable or a request, into the gateway's types.
//!
//! The parsers' own messages speak of Rust, and repeat values that may be secrets. These say what would be right.

pub(crate) mod untyped;

mod misfit;
#[cfg(test)]
mod tests;

use serde::de::value::StrDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};
use serde_json::Value;

use self::misfit::Misfit;
use crate::Mistake;

/// A newtype of this name gets an unquoted number or boolean as the text that the file has, so `1.10` keeps its zero.
pub(crate) const AS_WRITTEN: &str = "$as_written";

pub fn read_json<T: DeserializeOwned>(value: &Value) -> Result<T, Mistake> {
    let read = |value: &Value| {
        T::deserialize(Node { value, spelling: None }).map_err(|misfit| misfit.into_mistake("field"))
    };
    read(value).map_err(|mistake| {
        // Quotes alone would not mend `"timeout": 30`, so say what would.
        let mut quoted = value.clone();
        match quoted.pointer_mut(&mistake.pointer) {
            Some(number) if number.is_number() => *number = number.to_string().into(),
            _ => return mistake,
        }
        read(&quoted).err().filter(|next| next.pointer == mistake.pointer).unwrap_or(mistake)
    })
}

/// `spelling` has the shape of `value`, with each number and boolean as the text that the file has for it.
pub fn read_yaml<T: DeserializeOwned>(value: &Value, spelling: &Value) -> Result<T, Mistake> {
    T::deserialize(Node { value, spelling: Some(spelling) }).map_err(|misfit| misfit.into_mistake("key"))
}

#[derive(Clone, Copy)]
struct Node<'a> {
    value: &'a Value,
    /// Only in YAML, where an unquoted `007` is text if text is wanted.
    spelling: Option<&'a Value>,
}

impl<'a> Node<'a> {
    fn child(self, index: impl serde_json::value::Index) -> Self {
        Self { value: &self.value[&index], spelling: self.spelling.map(|spelling| &spelling[&index]) }
    }

    fn text(self) -> Option<&'a str> {
        self.value.as_str().or(self.spelling.and_then(Value::as_str))
    }

    /// A key whose content is all commented out.
    fn is_left_empty(self) -> bool {
        self.value.is_null() && self.spelling.is_some()
    }

    /// Templates quote numbers, and Helm writes large ones as `2.68435456e+08`.
    fn integer(self) -> Option<i128> {
        let whole = |float: f64| (float.fract() == 0.0 && float.abs() < 1e15).then_some(float as i128);
        match self.value {
            Value::Number(number) => number.as_i128().or_else(|| whole(number.as_f64()?)),
            Value::String(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    fn members(self) -> Members<'a, impl Iterator<Item = &'a String>> {
        Members { parent: self, keys: self.value.as_object().into_iter().flat_map(|all| all.keys()), key: "" }
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $kind:ty),+) => {
        $(fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            match self.integer().map(<$kind>::try_from) {
                Some(Ok(number)) => visitor.$visit(number),
                None if <$kind>::BITS > 16 => Err(Misfit::expected("a whole number, in digits alone")),
                _ => Err(Misfit::expected(format_args!("a whole number from {} to {}", <$kind>::MIN, <$kind>::MAX))),
            }
        })+
    };
}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(*truth),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(unsigned), _) => visitor.visit_u64(unsigned),
                (_, Some(signed)) => visitor.visit_i64(signed),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    integers!(
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64
    );

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let number = self.value.as_f64().or_else(|| self.text()?.trim().parse().ok());
        visitor.visit_f64(number.filter(|number| number.is_finite()).ok_or(Misfit::expected("a number"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let truth = self.value.as_bool().or_else(|| self.text()?.trim().to_lowercase().parse().ok());
        visitor.visit_bool(truth.ok_or_else(|| Misfit::expected("`true` or `false`"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match (self.text(), self.value) {
            (Some(text), _) => visitor.visit_borrowed_str(text),
            (_, Value::Null) => Err(Misfit::expected("a value, but there is none")),
            (_, Value::Array(_)) => Err(Misfit::expected("one value as text, not a list")),
            (_, Value::Object(_)) => Err(Misfit::expected("one value as text, not keys with values")),
            _ => Err(Misfit::expected("text in quotes")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        // Only serde_json can make its own `RawValue`.
        if name.starts_with("$serde_json") {
            return self.value.deserialize_newtype_struct(name, visitor).map_err(de::Error::custom);
        }
        match self.text().filter(|_| name == AS_WRITTEN) {
            Some(text) => visitor.visit_borrowed_str(text),
            None => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let length = self.value.as_array().map(Vec::len).or(self.is_left_empty().then_some(0));
        let length = length.ok_or_else(|| Misfit::expected("a list, such as [a, b]"))?;
        visitor.visit_seq(Items { parent: self, indexes: 0..length })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match keys {
            _ if self.value.is_object() || self.is_left_empty() => visitor.visit_map(self.members()),
            [] => Err(Misfit::expected("keys with values, such as {key: value}")),
            [first, ..] => Err(Misfit::expected(format_args!(
                "keys with values, such as {{{first}: …}}. Valid here: {}",
                keys.join(", ")
            ))),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match (self.text(), &Vec::from_iter(self.members().keys)[..]) {
            (Some(word), _) => visitor.visit_enum(Choice { word, content: None }),
            (_, [word]) => visitor.visit_enum(Choice { word, content: Some(self.child(word)) }),
            _ => Err(Misfit::expected(format_args!("exactly one of {}", words.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a> {
    parent: Node<'a>,
    indexes: std::ops::Range<usize>,
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Misfit;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misfit> {
        let read = |index| seed.deserialize(self.parent.child(index)).map_err(|misfit| misfit.under(index));
        self.indexes.next().map(read).transpose()
    }
}

struct Members<'a, K> {
    parent: Node<'a>,
    keys: K,
    key: &'a str,
}

impl<'de, K: Iterator<Item = &'de String>> MapAccess<'de> for Members<'de, K> {
    type Error = Misfit;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misfit> {
        let Some(key) = self.keys.next() else { return Ok(None) };
        self.key = key;
        seed.deserialize(StrDeserializer::<Misfit>::new(key)).map(Some).map_err(|misfit| misfit.in_key(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        seed.deserialize(self.parent.child(self.key)).map_err(|misfit| misfit.under(self.key))
    }
}

/// A bare word, or `{word: content}`.
#[derive(Clone, Copy)]
struct Choice<'a> {
    word: &'a str,
    content: Option<Node<'a>>,
}

impl<'a> Choice<'a> {
    fn read<T>(self, read: impl FnOnce(Node<'a>) -> Result<T, Misfit>) -> Result<T, Misfit> {
        let nothing = Node { value: &Value::Null, spelling: Some(&Value::Null) };
        read(self.content.unwrap_or(nothing)).map_err(|misfit| misfit.under(self.word))
    }
}

impl<'de> EnumAccess<'de> for Choice<'de> {
    type Error = Misfit;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Misfit> {
        let chosen = seed.deserialize(StrDeserializer::<Misfit>::new(self.word));
        let placed = |misfit: Misfit| if self.content.is_some() { misfit.in_key(self.word) } else { misfit };
        Ok((chosen.map_err(placed)?, self))
    }
}

impl<'de> VariantAccess<'de> for Choice<'de> {
    type Error = Misfit;

    fn unit_variant(self) -> Result<(), Misfit> {
        match self.content.filter(|content| !content.value.is_null()) {
            Some(_) => Err(Misfit::expected(format_args!("the word `{}` alone", self.word))),
            None => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Misfit> {
        self.read(|content| seed.deserialize(content))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Misfit> {
        self.read(|content| content.deserialize_seq(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        self.read(|content| content.deserialize_struct("", keys, visitor))
    }
}
