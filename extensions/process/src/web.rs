//! A process's routes, pages, channels and schedules.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tenon_core::{BoxError, User};
use tenon_kit::{
    host_api::{Context, Owners},
    resolve_path,
    serving::{Channel, Firing, HttpRequest, HttpResponse, Page, Route, Schedule, Web},
};

use crate::{Manifest, declaration::Declaration, spawner::Spawner, supervisor::ProcessHandle};

const WEB_TIMEOUT: Duration = Duration::from_secs(60);

/// Connects the declared routes and channels to the process.
pub(crate) fn build(
    handle: &Arc<ProcessHandle>,
    routes: Vec<Route>,
    pages: Vec<Page>,
    channels: Vec<Channel>,
) -> Web {
    let mut web = Web::fed_by(handle.peer.guest.broadcaster.clone());
    web.pages = pages;
    for route in routes {
        let handle = handle.clone();
        let name = format!("{} {}", route.method, route.path);
        web = web.route(route, move |request| http(handle, name, request));
    }
    for channel in channels {
        let handle = handle.clone();
        let name = channel.name.clone();
        web = if channel.snapshot {
            web.channel_with(channel, move |user| snapshot(handle, name, user))
        } else {
            web.channel(channel)
        };
    }
    web
}

pub(crate) fn with_schedules(
    mut web: Web,
    handle: &Arc<ProcessHandle>,
    schedules: Vec<Schedule>,
) -> Web {
    for schedule in schedules {
        let handle = handle.clone();
        // The server limits its time.
        web = web.schedule(schedule, async move |firing: Firing| {
            let answer = handle.request("schedule", json!(firing), Context::default());
            answer.await.map(drop)
        });
    }
    web
}

async fn http(
    handle: Arc<ProcessHandle>,
    route: String,
    request: HttpRequest,
) -> Result<HttpResponse, BoxError> {
    let user = request.user.clone();
    let mut params = request.into_json()?;
    params["route"] = route.into();
    let answer = request_as(&handle, "http", params, user).await?;
    let response = HttpResponse::from_json(&answer);
    response.map_err(|why| format!("its answer to `http` is wrong: {why}").into())
}

async fn snapshot(
    handle: Arc<ProcessHandle>,
    channel: String,
    user: User,
) -> Result<Value, BoxError> {
    let params = json!({ "channel": channel, "user": user.id, "roles": user.roles });
    request_as(&handle, "snapshot", params, user).await
}

async fn request_as(
    handle: &Arc<ProcessHandle>,
    method: &str,
    params: Value,
    user: User,
) -> Result<Value, BoxError> {
    let context = Owners::user(user.id).into();
    handle
        .request_within(WEB_TIMEOUT, method, params, context)
        .await
}

/// Refuses routes that a server could not mount, and pages that it must not serve.
pub(crate) fn check(declared: &Declaration, spawner: &Spawner) -> Result<(), String> {
    declared.routes.iter().try_for_each(Route::check)?;
    let shown = &spawner.manifest.permissions.webhooks;
    let mut webhooks = declared.routes.iter().filter(|route| route.webhook);
    if let Some(Route { path, .. }) = webhooks.find(|route| !shown.contains(&route.path)) {
        return Err(format!(
            "the webhook {path:?} needs no login, so whoever installs it must be told: \
            add `webhooks = [{path:?}]` to its permissions"
        ));
    }
    let may_have_modules = spawner.launch.unconfined || spawner.manifest.permissions.console;
    let module_page = declared.pages.iter().find(|page| page.module.is_some());
    if let Some(page) = module_page.filter(|_| !may_have_modules) {
        return Err(format!(
            "the page {:?} is a module, which acts with its viewer's whole login: \
            make it an `iframe`, or set `console = true` under [permissions] in {}",
            page.name,
            Manifest::FILE
        ));
    }
    let folder = &spawner.folder;
    let mut files = declared.pages.iter().flat_map(Page::files);
    let outside = files.find(|file| !resolve_path(folder, file).starts_with(folder));
    outside.map_or(Ok(()), |file| {
        Err(format!(
            "the page {file:?} is not in the extension's folder"
        ))
    })
}
