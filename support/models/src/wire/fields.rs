//! A body's fields, from several sources.

use serde_json::{Map, Value};
use tenon_core::model::Request;

pub(crate) type Fields = Map<String, Value>;

/// In rising order of strength: the client's defaults, the preset's fields, the request's options,
/// and its extra fields. A field that the preset makes null stays out despite the options. So does
/// one that it makes `false`, since a config file has no null.
pub(crate) struct LayeredFields<'a> {
    fields: Fields,
    extra: &'a Fields,
}

impl<'a> LayeredFields<'a> {
    pub fn new(preset: &Fields, request: &'a Request, reserved: &[&str]) -> Self {
        let extra = &request.options.extra;
        let mut fields = preset.clone();
        fields.extend(extra.clone());
        fields.retain(|name, _| !reserved.contains(&name.as_str()));
        Self { fields, extra }
    }

    pub fn get(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }

    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.fields.shift_remove(name)
    }

    /// Sets a field that nobody else has set.
    pub fn default(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.entry(name).or_insert(value.into());
    }

    /// As [`default`](Self::default), for a field of the object `outer`.
    pub fn default_in(&mut self, outer: &str, name: &str, value: impl Into<Value>) {
        if let Some(object) = self.object(outer) {
            object.entry(name).or_insert(value.into());
        }
    }

    /// Sets a field from one of the request's options.
    pub fn option(&mut self, name: &str, value: Option<impl Into<Value>>) {
        let is_off = matches!(
            self.fields.get(name),
            Some(Value::Null | Value::Bool(false))
        );
        if let Some(value) = value.filter(|_| !is_off && !self.extra.contains_key(name)) {
            self.fields.insert(name.into(), value.into());
        }
    }

    /// As [`option`](Self::option), for a field of the object `outer`.
    pub fn option_in(&mut self, outer: &str, name: &str, value: Option<impl Into<Value>>) {
        let is_pinned = self
            .extra
            .get(outer)
            .is_some_and(|outer| outer.get(name).is_some());
        if let Some(value) = value.filter(|_| !is_pinned)
            && let Some(object) = self.object(outer)
        {
            object.insert(name.into(), value.into());
        }
    }

    fn object(&mut self, name: &str) -> Option<&mut Fields> {
        self.fields
            .entry(name)
            .or_insert(Fields::new().into())
            .as_object_mut()
    }

    /// The JSON object without its closing brace. `false` leaves out those that are `switchable`,
    /// and fields inside them.
    pub fn open(mut self, has_tools: bool, switchable: &[&str]) -> Vec<u8> {
        self.fields.retain(|name, value| match name.as_str() {
            "tool_choice" | "parallel_tool_calls" if !has_tools => false,
            name => !(value.is_null() || (*value == false && switchable.contains(&name))),
        });
        for name in switchable {
            if let Some(Value::Object(inner)) = self.fields.get_mut(*name) {
                inner.retain(|_, value| !(value.is_null() || *value == false));
            }
        }
        let mut body = super::bytes(&self.fields.into());
        body.pop();
        body
    }
}
