//! A process's routes, pages and channels.

use std::{path::Path, sync::Arc, time::Duration};

use serde_json::{Value, json};
use tenon_core::{BoxError, User};
use tenon_kit::{
    host_api::Owners,
    resolve_path,
    serving::{Channel, HttpRequest, HttpResponse, Page, Route, Web},
};

use crate::{declaration::Declaration, supervisor::Link};

const WEB_TIMEOUT: Duration = Duration::from_secs(60);

/// All that it declared, answered by the process.
pub(crate) fn served_by(
    link: &Arc<Link>,
    routes: Vec<Route>,
    pages: Vec<Page>,
    channels: Vec<Channel>,
) -> Web {
    let mut web = Web::fed_by(link.peer.guest.broadcaster.clone());
    web.pages = pages;
    for route in routes {
        let link = link.clone();
        web = web.route(route, move |request| http(link, request));
    }
    for channel in channels {
        let link = link.clone();
        let name = channel.name.clone();
        web = if channel.snapshot {
            web.channel_with(channel, move |user| snapshot(link, name, user))
        } else {
            web.channel(channel)
        };
    }
    web
}

async fn http(link: Arc<Link>, request: HttpRequest) -> Result<HttpResponse, BoxError> {
    let user = request.user.clone();
    let params = request.into_json()?;
    let answer = ask(&link, "http", params, user).await?;
    let response = HttpResponse::from_json(&answer);
    response.map_err(|why| format!("its answer to `http` is wrong: {why}").into())
}

async fn snapshot(link: Arc<Link>, channel: String, user: User) -> Result<Value, BoxError> {
    let params = json!({ "channel": channel, "user": user.id, "roles": user.roles });
    ask(&link, "snapshot", params, user).await
}

async fn ask(link: &Arc<Link>, method: &str, params: Value, user: User) -> Result<Value, BoxError> {
    let context = Owners::user(user.id).into();
    link.request_within(WEB_TIMEOUT, method, params, context)
        .await
}

/// Refuses routes that a server could not mount, and pages that it must not serve.
pub(crate) fn check(declared: &Declaration, folder: &Path) -> Result<(), String> {
    declared.routes.iter().try_for_each(Route::check)?;
    let mut files = declared.pages.iter().flat_map(Page::files);
    let outside = files.find(|file| !resolve_path(folder, file).starts_with(folder));
    outside.map_or(Ok(()), |file| {
        Err(format!(
            "the page {file:?} is not in the extension's folder"
        ))
    })
}
