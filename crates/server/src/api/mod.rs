//! The routes. One table makes both the router and the OpenAPI document, so they cannot differ.

mod approvals;
mod extensions;
mod info;
mod listing;
mod masking;
mod messages;
mod monitoring;
mod openapi;
mod operation;
mod pages;
mod routes;
mod sessions;
mod settings;
#[cfg(test)]
mod typescript;
mod usage;

use std::sync::Arc;

use axum::{
    Router, middleware,
    routing::{any, get},
};
use operation::Operation;
use serde_json::Value;
use tenon_agent::{ApprovalRequest, CommandInfo, ToolProfile};
pub(crate) use {
    info::check_preset,
    messages::image,
    routes::{call_extension, is_webhook},
};

use crate::{
    LogLine,
    app::App,
    console,
    guard::{admins_only, guard},
    live, login, openai,
    wire::api_error,
};

fn operations() -> Vec<Operation> {
    use Operation as Op;
    vec![
        Op::get("/healthz", "health", monitoring::health)
            .about("Says that the server lives")
            .query(
                "ready",
                "boolean",
                "Also writes to the store: 503 if that fails, or the server is stopping",
            )
            .public()
            .gives::<Value>(),
        Op::get("/metrics", "metrics", monitoring::metrics)
            .about("Counts and timings for Prometheus; for admins, and the role `metrics`")
            .gives_text("text/plain"),
        Op::get("/api/openapi.json", "openApi", openapi::document)
            .about("This document")
            .gives::<Value>(),
        Op::get("/api/me", "me", info::me)
            .about("Who is logged in, and their limits")
            .gives::<info::Me>(),
        Op::post("/api/logout", "logOut", login::log_out).about("Ends the cookie's login"),
        Op::get("/api/sessions", "listSessions", listing::list)
            .about("The user's sessions, the one changed last first")
            .query("user", "string", "Only this user's; an admin may name any")
            .query(
                "q",
                "string",
                "Only those with each of these words in the title or a message",
            )
            .query("limit", "integer", "At most this many; 100 unless given")
            .query("offset", "integer", "Leaves out the first ones")
            .gives::<Vec<sessions::ListedSession>>(),
        Op::get("/api/sessions/{id}", "readSession", sessions::read)
            .about("A session, with its messages")
            .gives::<sessions::WholeSession>(),
        Op::patch("/api/sessions/{id}", "renameSession", sessions::rename)
            .about("Gives a session another title")
            .takes::<sessions::SessionChange>()
            .gives::<sessions::ListedSession>(),
        Op::delete("/api/sessions/{id}", "deleteSession", sessions::delete)
            .about("Removes a session, with all that is stored of it"),
        Op::post("/api/sessions/{id}/messages", "sendMessage", messages::send)
            .about("Sends a message; the first one creates the session")
            .header(
                "Idempotency-Key",
                "A repeated key gives the first message's answer",
            )
            .takes::<messages::NewMessage>()
            .starts_run(),
        Op::get(
            "/api/sessions/{id}/events",
            "followSession",
            sessions::events,
        )
        .about("The session's events so far, and then as they happen")
        .header(
            "Last-Event-ID",
            "Only those past this position in the journal",
        )
        .query(
            "after",
            "integer",
            "The same, for a client that cannot set the header",
        )
        .query(
            "created",
            "integer",
            "The session's `created`, so that a later one of the same id gives 404",
        )
        .query(
            "follow",
            "boolean",
            "With false, it ends after what is stored",
        )
        .streams(),
        Op::post("/api/sessions/{id}/retry", "retryRun", messages::retry)
            .about("Takes up the caller's run where it failed, with no new message")
            .takes::<messages::Retry>(),
        Op::post("/api/sessions/{id}/cancel", "cancelRun", sessions::cancel)
            .about("Cancels the run that is going or waiting")
            .gives::<sessions::Cancelled>(),
        Op::get(
            "/api/sessions/{id}/explain",
            "explainSession",
            sessions::explain,
        )
        .about("The timeline that `tenon explain --json` prints")
        .gives::<Value>(),
        Op::get("/api/approvals", "listApprovals", approvals::list)
            .about("The calls and questions that wait for a person, oldest first")
            .query(
                "approver",
                "string",
                "`admin` for those that only an admin can approve; `user` for the others",
            )
            .gives::<Vec<ApprovalRequest>>(),
        Op::get("/api/approvals/{id}", "readApproval", approvals::read)
            .about("One of those, with who can approve it and what `always` would save")
            .gives::<approvals::ApprovalDetail>(),
        Op::post("/api/approvals/{id}", "decideApproval", approvals::decide)
            .about("Approves or denies a call, or answers a question, and goes on")
            .takes::<approvals::NewDecision>()
            .starts_run(),
        usage::with_filters(Op::get("/api/usage", "usage", usage::report))
            .about("The tokens and cost that `tenon usage --json` prints")
            .gives::<usage::UsageReport>(),
        usage::with_filters(Op::get("/api/usage.csv", "usageCsv", usage::csv))
            .about("The same, with a row for each day, user, model and session")
            .gives_text("text/csv"),
        Op::get("/api/models", "listPresets", info::models)
            .about("The presets that a message may name")
            .gives::<Vec<info::Preset>>(),
        Op::get("/api/commands", "listCommands", info::commands)
            .about("The commands that the user may send as a message, after a slash")
            .gives::<Vec<CommandInfo>>(),
        Op::get("/api/tools/{name}", "readTool", info::tool)
            .about("A tool's kind, and how its calls are shown")
            .gives::<ToolProfile>(),
        Op::get("/api/pages", "listPages", pages::list)
            .about("Extensions' pages for the console")
            .gives::<Vec<pages::ListedPage>>(),
        Op::get("/api/extensions", "listExtensions", extensions::list)
            .about("The extensions, each chain in order with its timings, and the latest failures")
            .admin()
            .gives::<extensions::Overview>(),
        Op::get("/api/extensions/{name}", "readExtension", extensions::read)
            .about("An extension, with its settings")
            .admin()
            .gives::<extensions::Detail>(),
        Op::patch(
            "/api/extensions/{name}",
            "changeExtension",
            settings::change,
        )
        .about("Switches an extension or replaces its settings, if the agent then loads")
        .admin()
        .takes::<settings::Change>()
        .gives::<extensions::Detail>(),
        Op::post("/api/reload", "reload", extensions::reload)
            .about("Reads the config and loads the extensions again")
            .admin()
            .gives::<Value>(),
        Op::get("/api/logs", "logs", info::logs)
            .about("The latest lines of the log, oldest first")
            .admin()
            .gives::<Vec<LogLine>>(),
        Op::get("/ws", "channels", live::connect)
            .about("A WebSocket for live channels")
            .upgrades(),
        Op::get("/v1/models", "listModels", openai::models)
            .about("The agent and its presets, as OpenAI lists models")
            .gives::<Value>(),
        Op::get("/v1/models/{name}", "readModel", openai::model)
            .about("One of those")
            .gives::<Value>(),
        Op::post("/v1/chat/completions", "chatCompletion", openai::complete)
            .about("The agent as an OpenAI-compatible model")
            .takes::<openai::ChatCompletionRequest>()
            .gives::<Value>()
            .streams(),
    ]
}

pub(crate) fn router(app: &Arc<App>) -> Router {
    let own = operations()
        .into_iter()
        .fold(Router::new(), |router, operation| {
            let handler = if operation.is_for_admins {
                operation
                    .handler
                    .route_layer(middleware::from_fn(admins_only))
            } else {
                operation.handler
            };
            router.route(operation.path, handler)
        });
    // Extensions' routes are looked up at each request, so no order of loading can hide one.
    own.route("/api/ext/{*rest}", any(routes::call))
        .route("/pages/{*rest}", get(pages::file))
        .route("/login", get(login::show).post(login::log_in))
        .method_not_allowed_fallback(async || api_error(405, "this route takes other methods"))
        .fallback(console::fallback)
        .layer(middleware::from_fn_with_state(app.clone(), guard))
        .with_state(app.clone())
}

pub(crate) fn worker_router(app: &Arc<App>) -> Router {
    Router::new()
        .route("/healthz", get(monitoring::health))
        .route("/metrics", get(monitoring::metrics))
        .fallback(async || api_error(404, "a worker answers only /healthz and /metrics"))
        .layer(middleware::from_fn_with_state(app.clone(), guard))
        .with_state(app.clone())
}
