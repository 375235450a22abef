//! The OpenAPI document.

use axum::response::Response;
use schemars::generate::SchemaSettings;
use serde_json::json;

use crate::wire;

const ABOUT: &str = "Operations marked `x-admin` are for admins only. Extensions add routes of their own \
    under `/api/ext/NAME/`, behind the same login.";

pub(super) async fn document() -> Response {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    for operation in super::operations() {
        paths[operation.path][operation.method] = operation.describe(&mut schemas);
    }
    let text = json!({ "type": "string" });
    let error =
        json!({ "type": "object", "properties": { "code": text, "type": text, "message": text } });
    let refusal =
        json!({ "type": "object", "properties": { "error": error }, "required": ["error"] });
    wire::json(&json!({
        "openapi": "3.1.0",
        "info": { "title": "Tenon", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT },
        "security": [{ "token": [] }, { "cookie": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": { "type": "http", "scheme": "bearer" },
                "cookie": { "type": "apiKey", "in": "cookie", "name": "tenon_login", "description": "With a port in the address, `tenon_login_PORT`" },
            },
            "responses": {
                "Refusal": {
                    "description": "What failed, and what to do",
                    "content": { "application/json": { "schema": refusal } },
                },
            },
            "schemas": schemas.take_definitions(true),
        },
    }))
}
