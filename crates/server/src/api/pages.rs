//! Extensions' pages, and their files.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Component, Path, PathBuf},
};

use axum::{
    extract::State,
    http::Uri,
    response::{IntoResponse, Redirect},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;
use tenon_agent::{
    Trust,
    serving::{Page, Web, same_secret},
};

use crate::{
    app::Shared,
    console::{media_type, read_within},
    login::Caller,
    wire::{ApiResult, api_error, decode, json},
};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'/');
/// The sandbox holds even where a file is opened outside the console's frame.
const POLICY: &str = "sandbox allow-scripts allow-forms; default-src 'none'; \
    script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
    font-src 'self' data:; form-action 'none'; frame-ancestors 'self'";

/// How many of a page's files and folders are looked at for its version.
const MOST_VERSIONED: usize = 2000;

/// A page of an extension's.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Page")]
pub(super) struct ListedPage {
    extension: String,
    name: String,
    title: String,
    category: Option<String>,
    icon: Option<String>,
    /// The built-in component that shows it.
    component: Option<String>,
    /// Else the address of an ES module.
    module: Option<String>,
    /// Else the address of an HTML file.
    iframe: Option<String>,
    /// It changes when the page's files do.
    version: String,
}

/// With slashes, and no `./`.
fn url_path(path: &Path) -> String {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    let parts: Vec<_> = parts
        .map(|part| part.as_os_str().to_string_lossy())
        .collect();
    parts.join("/")
}

pub(super) async fn list(State(app): Shared, caller: Caller) -> ApiResult {
    let current = app.agents.fresh().await;
    let mut listed = Vec::new();
    let all = current.agent.contributions::<Web>();
    let all: Vec<_> = all
        .flat_map(|(host, web)| web.pages.iter().map(move |page| (host, web, page)))
        .collect();
    for (host, web, page) in all {
        if page.admin && !caller.is_admin() {
            continue;
        }
        let extension = host.name().to_owned();
        let name = page.name.clone();
        let [ticket, _] = app.logins.tickets(&extension, &name).await?;
        let version = version(web, page).await;
        // A browser never loads a module's address twice. In the path, the version renews its imports too.
        let address = |file: &Path| {
            let file = url_path(file);
            let path = format!("/pages/{extension}/{name}/{ticket}.{version}/{file}");
            utf8_percent_encode(&path, ESCAPED).to_string()
        };
        // Checked at install too, but a `Web` can be contributed without that.
        let module = page
            .module
            .as_deref()
            .filter(|_| host.trust() >= Trust::Intercept);
        listed.push(ListedPage {
            module: module.map(address),
            iframe: page.iframe.as_deref().map(address),
            title: page.title.clone().unwrap_or_else(|| name.clone()),
            category: page.category.clone(),
            icon: page.icon.clone(),
            component: page.component.clone(),
            extension,
            name,
            version,
        });
    }
    Ok(json(&listed))
}

/// A hash of all that [`content`] would serve.
async fn version(web: &Web, page: &Page) -> String {
    let mut hasher = DefaultHasher::new();
    web.files.hash(&mut hasher);
    let mut paths = Vec::new();
    for file in page.files().map(url_path) {
        file.hash(&mut hasher);
        let open = match file.rsplit_once('/') {
            _ if web.is_folder_public => "",
            Some((within, _)) => within,
            None => &file,
        };
        paths.extend(web.folder.as_ref().map(|folder| folder.join(open)));
    }
    let on_disk = tokio::task::spawn_blocking(move || hash_of_files(paths));
    on_disk.await.ok().hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// Goes by the sizes and times of the files in or at `paths`.
fn hash_of_files(mut paths: Vec<PathBuf>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for _ in 0..MOST_VERSIONED {
        let Some(path) = paths.pop() else { break };
        if let Ok(entries) = fs::read_dir(&path) {
            let mut names = Vec::from_iter(entries.flatten().map(|entry| entry.file_name()));
            names.retain(|name| {
                !name.as_encoded_bytes().starts_with(b".") && name != "node_modules"
            });
            names.sort();
            paths.extend(names.iter().map(|name| path.join(name)));
        } else if let Ok(file) = fs::metadata(&path) {
            (path, file.len(), file.modified().ok()).hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// `/pages/EXTENSION/PAGE/TICKET.VERSION/FILE`, for any version.
pub(super) async fn file(State(app): Shared, uri: Uri) -> ApiResult {
    let parts = uri.path().splitn(6, '/').skip(2).map(decode);
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let [extension, page, ticket, file] = &parts[..] else {
        return Ok(Redirect::to("/login").into_response());
    };
    let ticket = ticket.split('.').next().unwrap_or_default();
    let good = app.logins.tickets(extension, page).await?;
    if !good.iter().any(|good| same_secret(ticket, good)) {
        return Ok(Redirect::to("/login").into_response());
    }
    let current = app.agents.current();
    let found = current
        .agent
        .contributions::<Web>()
        .find_map(|(host, web)| {
            let page = web.pages.iter().find(|known| known.name == *page)?;
            (host.name() == extension).then_some((web, page))
        });
    let missing = || api_error(404, "the page has no such file");
    let (web, page) = found.ok_or_else(missing)?;
    let bytes = content(web, page, file).await.ok_or_else(missing)?;
    let headers = [
        ("content-type", media_type(file)),
        ("content-security-policy", POLICY),
        ("access-control-allow-origin", "*"),
        ("referrer-policy", "no-referrer"),
    ];
    Ok((headers, bytes).into_response())
}

/// The folder may hold the extension's program and its secrets too, so only the page's own files
/// and sub-folders are open.
async fn content(web: &Web, page: &Page, file: &str) -> Option<Vec<u8>> {
    if let Some(bytes) = web.files.get(file) {
        return Some(bytes.to_vec());
    }
    let folder = web.folder.as_ref()?;
    let own: Vec<_> = page.files().map(url_path).collect();
    if web.is_folder_public || own.iter().any(|own| own == file) {
        return read_within(folder, file).await;
    }
    let (within, rest) = own.iter().find_map(|own| {
        let (within, _) = own.rsplit_once('/')?;
        Some((within, file.strip_prefix(within)?.strip_prefix('/')?))
    })?;
    // The sub-folder may itself have become a link since it was checked.
    let [whole, within] = [folder.clone(), folder.join(within)].map(std::fs::canonicalize);
    let whole = whole.ok()?;
    let within = within.ok()?;
    (within.starts_with(&whole) && within != whole).then_some(())?;
    read_within(&within, rest).await
}
