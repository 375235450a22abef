//! One route: its handler, who may call it, and how it is documented.

use std::sync::Arc;

use axum::{
    handler::Handler,
    routing::{self, MethodRouter},
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};
use tenon_agent::RunEnd;

use crate::app::App;

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

pub(super) struct Operation {
    pub method: &'static str,
    pub path: &'static str,
    pub handler: MethodRouter<Arc<App>>,
    pub is_for_admins: bool,
    request: Option<SchemaOf>,
    pub response: Option<SchemaOf>,
    /// All of its description but the schemas.
    described: Value,
}

macro_rules! methods {
    ($($method:ident)*) => {$(
        pub fn $method<T: 'static>(path: &'static str, id: &str, handler: impl Handler<T, Arc<App>>) -> Self {
            Self::new(stringify!($method), path, id, routing::$method(handler))
        }
    )*};
}

impl Operation {
    methods!(get post patch delete);

    fn new(
        method: &'static str,
        path: &'static str,
        id: &str,
        handler: MethodRouter<Arc<App>>,
    ) -> Self {
        let names = path
            .split('/')
            .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        let described = json!({
            "operationId": id,
            "parameters": names.map(parameter).collect::<Vec<_>>(),
            "responses": { "default": { "$ref": "#/components/responses/Refusal" } },
        });
        Self {
            method,
            path,
            handler,
            is_for_admins: false,
            request: None,
            response: None,
            described,
        }
    }

    pub fn about(mut self, summary: &str) -> Self {
        self.described["summary"] = summary.into();
        self
    }

    pub fn public(mut self) -> Self {
        self.described["security"] = json!([]);
        self
    }

    pub fn admin(mut self) -> Self {
        self.is_for_admins = true;
        self.described["x-admin"] = true.into();
        self
    }

    pub fn query(self, name: &str, kind: &str, about: &str) -> Self {
        self.parameter(name, "query", kind, about)
    }

    pub fn header(self, name: &str, about: &str) -> Self {
        self.parameter(name, "header", "string", about)
    }

    fn parameter(mut self, name: &str, place: &str, kind: &str, about: &str) -> Self {
        if let Some(all) = self.described["parameters"].as_array_mut() {
            all.push(json!({ "name": name, "in": place, "description": about, "schema": { "type": kind } }));
        }
        self
    }

    pub fn takes<T: JsonSchema>(mut self) -> Self {
        self.request = Some(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub fn gives<T: JsonSchema>(mut self) -> Self {
        self.response = Some(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub fn streams(self) -> Self {
        self.gives_text("text/event-stream")
    }

    pub fn gives_text(mut self, kind: &str) -> Self {
        let content = &mut self.described["responses"]["200"]["content"];
        content[kind] = json!({ "schema": { "type": "string" } });
        self
    }

    pub fn upgrades(mut self) -> Self {
        self.described["responses"]["101"] = json!({ "description": "The socket is open" });
        self
    }

    /// It sets a run going, and answers in one of three ways.
    pub fn starts_run(mut self) -> Self {
        self.described["responses"]["202"] =
            json!({ "description": "It is stored, and the run goes on" });
        let about = "With `respond-async`, the answer is 202 as soon as it is stored";
        self.header("Prefer", about).gives::<RunEnd>().streams()
    }

    pub fn describe(&self, schemas: &mut SchemaGenerator) -> Value {
        let mut described = self.described.clone();
        if let Some(schema) = self.request {
            let content = json!({ "application/json": { "schema": schema(schemas) } });
            described["requestBody"] = json!({ "required": true, "content": content });
        }
        let responses = &mut described["responses"];
        if let Some(schema) = self.response {
            responses["200"]["content"]["application/json"] = json!({ "schema": schema(schemas) });
        }
        if responses.get("101").is_none() {
            let status = if responses.get("200").is_some() {
                "200"
            } else {
                "204"
            };
            responses[status]["description"] = "Done".into();
        }
        described
    }
}
