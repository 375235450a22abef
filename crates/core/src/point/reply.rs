//! Declares a reply: a struct of optional keys, with a constructor for each.

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::Value;

use crate::ConfigError;

/// A key that gives a reason, which scripts may shorten to `true`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text or `true`")]
#[schemars(inline)]
pub(super) enum Why {
    Text(String),
    Flag(bool),
}

pub(super) fn why<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(match Option::deserialize(from)? {
        Some(Why::Text(text)) => Some(text),
        Some(Why::Flag(true)) => Some(String::new()),
        Some(Why::Flag(false)) | None => None,
    })
}

pub(super) fn flag<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(false))
}

/// For a key marked `as "SCHEMA"`. Serde alone would fill a struct from a list, field by field.
pub(super) fn object<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    match Value::deserialize(from)? {
        value @ (Value::Object(_) | Value::Null) => {
            ConfigError::parse(&value).map_err(Error::custom)
        }
        _ => Err(Error::custom("expected an object")),
    }
}

macro_rules! reply {
    (
        $(#[$doc:meta])*
        $name:ident
        $(values { $($(#[$value_doc:meta])* $value:ident: $type:ty $(as $schema:literal)?,)* })?
        $(reasons { $($(#[$reason_doc:meta])* $reason:ident,)* })?
        $(flags { $($(#[$flag_doc:meta])* $flag:ident,)* })?
        $(tokens = $tokens:path)?
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(
                $(#[$value_doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                $(
                    #[serde(deserialize_with = "crate::point::reply::object")]
                    #[schemars(with = $schema)]
                )?
                pub $value: Option<$type>,
            )*)?
            $($(
                $(#[$reason_doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                #[serde(deserialize_with = "crate::point::reply::why")]
                #[schemars(with = "Option<crate::point::reply::Why>")]
                pub $reason: Option<String>,
            )*)?
            $($(
                $(#[$flag_doc])*
                #[serde(skip_serializing_if = "std::ops::Not::not")]
                #[serde(deserialize_with = "crate::point::reply::flag")]
                #[schemars(with = "Option<bool>")]
                pub $flag: bool,
            )*)?
        }

        #[allow(clippy::needless_update, reason = "some replies have one key")]
        impl $name {
            $($(
                $(#[$value_doc])*
                pub fn $value(value: impl Into<$type>) -> Self {
                    Self { $value: Some(value.into()), ..Self::default() }
                }
            )*)?
            $($(
                $(#[$reason_doc])*
                pub fn $reason(text: impl Into<String>) -> Self {
                    Self { $reason: Some(text.into()), ..Self::default() }
                }
            )*)?
            $($(
                $(#[$flag_doc])*
                pub fn $flag() -> Self {
                    Self { $flag: true, ..Self::default() }
                }
            )*)?

            /// The keys of both replies; where both set one, `other`'s.
            pub fn and(self, other: Self) -> Self {
                Self {
                    $($($value: other.$value.or(self.$value),)*)?
                    $($($reason: other.$reason.or(self.$reason),)*)?
                    $($($flag: other.$flag || self.$flag,)*)?
                }
            }
        }

        impl crate::hook::Reply for $name {
            fn keys(&self) -> Vec<String> {
                let keys = [
                    $($((stringify!($value), self.$value.is_some()),)*)?
                    $($((stringify!($reason), self.$reason.is_some()),)*)?
                    $($((stringify!($flag), self.$flag),)*)?
                ];
                keys.iter().filter(|(_, set)| *set).map(|(key, _)| (*key).to_owned()).collect()
            }

            fn is_pass(&self) -> bool {
                true $($(&& self.$value.is_none())*)? $($(&& self.$reason.is_none())*)? $($(&& !self.$flag)*)?
            }

            $(fn reason(&self) -> Option<&str> {
                None$(.or(self.$reason.as_deref()))*.filter(|reason| !reason.is_empty())
            })?

            $(fn tokens(&self) -> Option<u64> {
                Some($tokens(self))
            })?
        }
    };
}

/// Replaces `field` if the reply set that key.
pub(super) fn set<T>(field: &mut T, key: Option<T>) {
    if let Some(value) = key {
        *field = value;
    }
}
