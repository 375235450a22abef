//! A script's routes, pages, channels and schedules.

use std::path::Path;

use schemars::JsonSchema;
use serde_json::{Map, Value, json};
use tenon_core::{BoxError, Host, User};
use tenon_kit::{
    host_api::{Context, Owners},
    serving::{Channel, Firing, HttpRequest, HttpResponse, Page, Route, Schedule, Web},
};

use crate::{
    handler::{Function, Handler, ResultUse},
    shape::{Shape, schema},
};

const RESPONSE_KEYS: [&str; 4] = ["status", "headers", "body", "body_base64"];

pub(crate) enum WebPart {
    Route(Route, Function),
    Page(Page),
    File(String, String),
    Channel(Channel, Option<Function>),
    Schedule(Schedule, Function),
}

/// The fields of a route's argument, so that a misspelt one is an error.
#[derive(JsonSchema)]
#[allow(dead_code, reason = "only its schema is used")]
struct Request {
    method: String,
    path: String,
    params: Value,
    query: String,
    headers: Value,
    body: Option<String>,
    body_base64: Option<String>,
    json: Value,
    user: String,
    roles: Vec<String>,
}

/// Where the pages of the script at `path` have their files.
pub(crate) fn folder(path: &Path) -> std::path::PathBuf {
    path.with_extension("pages")
}

pub(crate) fn add(
    web: Web,
    part: WebPart,
    host: Host,
    handler: impl Fn(Function) -> Handler,
) -> Web {
    match part {
        WebPart::Route(route, function) => {
            let mut handler = handler(function);
            handler.argument = Some(Shape::new(|| vec![schema::<Request>()]));
            web.route(route, move |request| answer(handler, host, request))
        }
        WebPart::Schedule(schedule, function) => {
            let mut handler = handler(function);
            handler.argument = Some(Shape::new(|| vec![schema::<Firing>()]));
            handler.result_use = ResultUse::Nothing;
            web.schedule(schedule, async move |firing: Firing| {
                let time = Some(host.limits().hook_timeout);
                handler
                    .call(json!(firing), Context::default(), time)
                    .await?;
                Ok(())
            })
        }
        WebPart::Page(page) => web.page(page),
        WebPart::File(path, text) => web.file(path, text),
        WebPart::Channel(channel, None) => web.channel(channel),
        WebPart::Channel(channel, Some(function)) => {
            let mut handler = handler(function);
            handler.argument = Some(Shape::new(|| vec![schema::<User>()]));
            web.channel_with(channel, async move |user: User| {
                let who = json!({ "user": user.id, "roles": user.roles });
                call(&handler, host, user.id, who).await
            })
        }
    }
}

async fn call(
    handler: &Handler,
    host: Host,
    user: String,
    argument: Value,
) -> Result<Value, BoxError> {
    let time = Some(host.limits().hook_timeout);
    Ok(handler
        .call(argument, Owners::user(user).into(), time)
        .await?)
}

async fn answer(
    handler: Handler,
    host: Host,
    request: HttpRequest,
) -> Result<HttpResponse, BoxError> {
    let user = request.user.id.clone();
    let parsed = serde_json::from_slice(&request.body).unwrap_or(Value::Null);
    let mut request = request.into_json()?;
    request["json"] = parsed;
    let response = match call(&handler, host, user, request).await? {
        Value::Null => json!({ "status": 204 }),
        Value::Object(fields) if is_response(&fields) => fields.into(),
        body => json!({ "body": body }),
    };
    HttpResponse::from_json(&response).map_err(|why| handler.error(why).into())
}

/// `#{ status: "ok" }` is data, and `#{ status: 404 }` a response.
fn is_response(fields: &Map<String, Value>) -> bool {
    !fields.is_empty()
        && fields
            .keys()
            .all(|key| RESPONSE_KEYS.contains(&key.as_str()))
        && fields.get("status").is_none_or(Value::is_number)
}
