//! A deserializer of JSON values that knows where it was when it failed.
//!
//! It is one concrete type, and hands a visitor only what that asked for. A generic wrapper round
//! serde_json's own would have each type's `Deserialize` compiled several times over.

use std::cell::RefCell;

use serde::{
    de::{
        DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, Unexpected,
        VariantAccess, Visitor, value::BorrowedStrDeserializer,
    },
    forward_to_deserialize_any,
};
use serde_json::{Error, Value};

/// The way from the root to the value that is being read. After an error it leads to that error.
#[derive(Default)]
pub(super) struct Path<'de>(RefCell<Vec<Segment<'de>>>);

enum Segment<'de> {
    Key(&'de str),
    Index(usize),
}

impl<'de> Path<'de> {
    pub fn keys(&self) -> Vec<String> {
        let name = |segment: &Segment| match segment {
            Segment::Key(key) => (*key).to_owned(),
            Segment::Index(index) => index.to_string(),
        };
        self.0.borrow().iter().map(name).collect()
    }

    fn depth(&self) -> usize {
        self.0.borrow().len()
    }

    fn enter(&self, depth: usize, segment: Segment<'de>) {
        self.leave(depth);
        self.0.borrow_mut().push(segment);
    }

    fn leave(&self, depth: usize) {
        self.0.borrow_mut().truncate(depth);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a, 'de> {
    pub value: &'de Value,
    pub path: &'a Path<'de>,
}

impl<'a, 'de> Reader<'a, 'de> {
    fn entries(self, fields: Option<&'static [&'static str]>) -> Option<Entries<'a, 'de>> {
        let entries: Box<dyn Iterator<Item = _>> = match (self.value, fields) {
            (Value::Object(map), _) => Box::new(map.iter().map(|(key, value)| (&**key, value))),
            // As in serde_json, a list gives a struct its fields in order.
            (Value::Array(items), Some(fields)) if items.len() <= fields.len() => {
                Box::new(fields.iter().copied().zip(items))
            }
            _ => return None,
        };
        Some(Entries {
            entries,
            current: self,
            depth: self.path.depth(),
        })
    }

    fn unexpected(self) -> Unexpected<'de> {
        match self.value {
            Value::Null => Unexpected::Unit,
            Value::Bool(flag) => Unexpected::Bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => Unexpected::Unsigned(whole),
                (_, Some(whole)) => Unexpected::Signed(whole),
                _ => Unexpected::Float(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => Unexpected::Str(text),
            Value::Array(_) => Unexpected::Seq,
            Value::Object(_) => Unexpected::Map,
        }
    }

    fn read_map<V: Visitor<'de>>(
        self,
        fields: Option<&'static [&'static str]>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.entries(fields) {
            Some(entries) => visitor.visit_map(entries),
            None => Err(Error::invalid_type(self.unexpected(), &visitor)),
        }
    }
}

/// Leaves values with nothing inside them to the `Value` that `$value` gives.
macro_rules! scalars {
    ($this:ident => $value:expr; $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>($this, visitor: V) -> Result<V::Value, Error> {
            $value.$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_, 'de> {
    type Error = Error;

    scalars! {
        self => self.value;
        deserialize_bool deserialize_char deserialize_str deserialize_string deserialize_identifier
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_f32 deserialize_f64 deserialize_bytes deserialize_byte_buf deserialize_unit
        deserialize_ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => number.deserialize_any(visitor),
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.value.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        // Such names are serde_json's signals to itself, as for a `RawValue`.
        if name.starts_with('$') {
            return self.value.deserialize_newtype_struct(name, visitor);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Value::Array(all) = self.value else {
            return Err(Error::invalid_type(self.unexpected(), &visitor));
        };
        let mut items = Items {
            all,
            next: 0,
            path: self.path,
            depth: self.path.depth(),
        };
        let read = visitor.visit_seq(&mut items)?;
        if items.next < all.len() {
            return Err(Error::invalid_length(all.len(), &"fewer elements in array"));
        }
        Ok(read)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.read_map(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.read_map(Some(fields), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(Variant::of(self)?)
    }
}

struct Items<'a, 'de> {
    all: &'de [Value],
    next: usize,
    path: &'a Path<'de>,
    depth: usize,
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(value) = self.all.get(self.next) else {
            return Ok(None);
        };
        let path = self.path;
        path.enter(self.depth, Segment::Index(self.next));
        self.next += 1;
        let item = seed.deserialize(Reader { value, path })?;
        path.leave(self.depth);
        Ok(Some(item))
    }
}

struct Entries<'a, 'de> {
    entries: Box<dyn Iterator<Item = (&'de str, &'de Value)> + 'de>,
    /// The value of the key that was read last.
    current: Reader<'a, 'de>,
    depth: usize,
}

impl<'de> Entries<'_, 'de> {
    fn advance(&mut self) -> Option<Key<'de>> {
        let (key, value) = self.entries.next()?;
        self.current.path.enter(self.depth, Segment::Key(key));
        self.current.value = value;
        Some(Key(key))
    }
}

impl<'de> MapAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        match self.advance() {
            Some(key) => seed.deserialize(key).map(Some),
            None => Ok(None),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let value = seed.deserialize(self.current)?;
        self.current.path.leave(self.depth);
        Ok(value)
    }
}

/// An object's key, which may stand for a number or a flag.
struct Key<'de>(&'de str);

impl Key<'_> {
    fn parsed(&self) -> Value {
        self.0.parse().unwrap_or_else(|_| self.0.into())
    }
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Error;

    scalars! {
        self => self.parsed();
        deserialize_bool deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }
}

/// An enum's variant: a bare name, or an object whose one key is the name.
struct Variant<'a, 'de> {
    name: &'de str,
    content: Option<Reader<'a, 'de>>,
}

impl<'a, 'de> Variant<'a, 'de> {
    fn of(reader: Reader<'a, 'de>) -> Result<Self, Error> {
        let (name, content) = match reader.value {
            Value::String(name) => (name, None),
            Value::Object(map) => {
                let only = map.iter().next().filter(|_| map.len() == 1);
                let several = || Error::invalid_value(Unexpected::Map, &"map with a single key");
                let (name, value) = only.ok_or_else(several)?;
                (name, Some(Reader { value, ..reader }))
            }
            _ => return Err(Error::invalid_type(reader.unexpected(), &"string or map")),
        };
        Ok(Self { name, content })
    }

    fn content(self, expected: &str) -> Result<Reader<'a, 'de>, Error> {
        let missing = || Error::invalid_type(Unexpected::UnitVariant, &expected);
        self.content.ok_or_else(missing)
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(Key(self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.content.map_or(Ok(()), serde::Deserialize::deserialize)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.content("newtype variant")?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.content("tuple variant")?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.content("struct variant")?.deserialize_map(visitor)
    }
}
