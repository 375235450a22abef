//! A document, and those that its `$ref`s lead to.

use std::{
    collections::{BTreeSet, HashMap},
    io::Read,
    path::Path,
};

use futures_util::future::join_all;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tenon_front_matter::yaml;
use tenon_http::{
    BodyError,
    reqwest::{Client, Url},
};
use tenon_kit::resolve_path;

use crate::settings::is_web;

const MAX_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 20_000;
const PARALLEL_DOWNLOADS: usize = 8;
const MAX_REFERENCE_CHAIN: usize = 32;

pub(crate) struct Documents {
    pub root: Url,
    /// Each document, or why it could not be read. Every `$ref` in them has been made absolute.
    read: HashMap<Url, Result<Value, String>>,
    unread: BTreeSet<Url>,
    bytes: usize,
}

impl Documents {
    /// `spec` is a URL, a path, or a document's text. Files are read now, and URLs by `fetch`.
    pub fn open(spec: &str) -> Result<Self, String> {
        let is_text = spec.contains('\n') || spec.trim_start().starts_with('{');
        let file = |path: &str| {
            let path = std::path::absolute(Path::new(path)).ok();
            // A `$ref` is joined to this, which drops each `..`, and must then name the same file.
            let path = path.map(|path| {
                if path.iter().any(|part| part == "..") {
                    path.canonicalize().unwrap_or(path)
                } else {
                    path
                }
            });
            path.and_then(|path| Url::from_file_path(path).ok())
        };
        let root = match Url::parse(spec) {
            _ if is_text => file("(inline document)"),
            Ok(url) if is_web(&url) => Some(url),
            _ => file(spec),
        };
        let mut root = root.ok_or("expected a path or a URL")?;
        root.set_fragment(None);
        let mut documents = Self {
            unread: BTreeSet::from([root.clone()]),
            read: HashMap::new(),
            root: root.clone(),
            bytes: 0,
        };
        if is_text {
            documents.add(root.clone(), Ok(spec.into()));
        }
        while let Some(url) = documents.unread.iter().find(|url| !is_web(url)).cloned() {
            let is_allowed = documents.has_room().and_then(|()| check_place(&url, &root));
            let bytes = is_allowed.and_then(|()| read_file(&url));
            documents.add(url, bytes);
        }
        Ok(documents)
    }

    pub fn is_complete(&self) -> bool {
        self.unread.is_empty()
    }

    pub async fn fetch(&mut self, client: &Client) {
        while !self.is_complete() {
            let urls = Vec::from_iter(self.unread.iter().take(PARALLEL_DOWNLOADS).cloned());
            let room = &self.has_room();
            let downloads = urls.iter().map(|url| async move {
                room.clone()?;
                download(client, url).await
            });
            let downloaded = join_all(downloads).await;
            for (url, bytes) in urls.into_iter().zip(downloaded) {
                self.add(url, bytes);
            }
        }
    }

    fn has_room(&self) -> Result<(), String> {
        if self.bytes > MAX_BYTES || self.read.len() >= MAX_FILES {
            Err(format!(
                ": it is past the limit of 64 MB in {MAX_FILES} files"
            ))
        } else {
            Ok(())
        }
    }

    fn add(&mut self, url: Url, bytes: Result<Vec<u8>, String>) {
        self.unread.remove(&url);
        let mut document = bytes.and_then(|bytes| {
            self.bytes += bytes.len();
            self.has_room().and_then(|()| parse(&bytes))
        });
        let mut targets = BTreeSet::new();
        if let Ok(document) = &mut document {
            make_absolute(document, &url, &mut targets);
        }
        let name = match url.to_file_path() {
            Ok(path) if !is_web(&url) => path.display().to_string(),
            _ => tenon_http::public_url(&url),
        };
        self.read
            .insert(url.clone(), document.map_err(|why| format!("{name}{why}")));
        // A fetched document leads neither to the user's files nor to another server.
        let is_allowed = |target: &Url| !is_web(&url) || target.origin() == url.origin();
        let unread = targets
            .into_iter()
            .filter(|t| is_allowed(t) && !self.read.contains_key(t));
        self.unread.extend(unread);
    }

    pub fn main(&self) -> Result<&Value, String> {
        self.document(&self.root)
    }

    fn document(&self, url: &Url) -> Result<&Value, String> {
        let refused = || {
            format!(
                "`$ref` leads to {}, which is elsewhere",
                tenon_http::public_url(url)
            )
        };
        self.read
            .get(url)
            .ok_or_else(refused)?
            .as_ref()
            .map_err(String::clone)
    }

    pub fn target(&self, reference: &str) -> Result<&Value, String> {
        let (url, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let document = match url {
            // The usual case, and parsing the address would be most of its cost.
            url if url.is_empty() || url == self.root.as_str() => self.main()?,
            url => self.document(&Url::parse(url).map_err(|error| format!("`$ref`: {error}"))?)?,
        };
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        document
            .pointer(&pointer)
            .ok_or_else(|| format!("`$ref` leads to #{pointer}, which is not there"))
    }

    /// The operation of a path's `item` for `method`, if it has one. Documents put a `$ref` there,
    /// though the standard does not allow it.
    pub fn operation<'a>(
        &'a self,
        item: &'a Value,
        method: &str,
    ) -> Result<Option<&'a Value>, String> {
        let referred = || self.follow(item).ok()?.get(method);
        let operation = item.get(method).or_else(referred);
        let Some(operation) = operation.filter(|it| !it.is_null()) else {
            return Ok(None);
        };
        match self.follow(operation)? {
            operation @ Value::Object(_) => Ok(Some(operation)),
            _ => Err("it is not an operation".into()),
        }
    }

    /// `value`, or what its `$ref` leads to in the end.
    pub fn follow<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err("`$ref` leads in a circle".into())
    }
}

fn make_absolute(value: &mut Value, base: &Url, targets: &mut BTreeSet<Url>) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|v| make_absolute(v, base, targets)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| match value {
            Value::String(reference) if name == "$ref" && reference.starts_with('#') => {
                reference.insert_str(0, base.as_str());
            }
            Value::String(reference) if name == "$ref" => {
                if let Ok(mut url) = base.join(reference) {
                    *reference = url.to_string();
                    url.set_fragment(None);
                    targets.insert(url);
                }
            }
            other => make_absolute(other, base, targets),
        }),
        _ => {}
    }
}

/// Errors from here on are appended to the document's name, so they start with `:LINE:` or `:`.
fn check_place(url: &Url, root: &Url) -> Result<(), String> {
    let (Ok(path), Ok(main)) = (url.to_file_path(), root.to_file_path()) else {
        return Ok(());
    };
    // A stranger may have written the document, and what it refers to is shown to the model.
    let folder = resolve_path(main.parent().unwrap_or(&main), Path::new(""));
    if url == root || resolve_path(&folder, &path).starts_with(&folder) {
        Ok(())
    } else {
        Err(": it is outside the main document's folder".into())
    }
}

fn read_file(url: &Url) -> Result<Vec<u8>, String> {
    let path = url
        .to_file_path()
        .map_err(|()| ": it is neither a file nor a web address")?;
    let read = || {
        if !path.metadata()?.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        let mut file = std::fs::File::open(&path)?.take(MAX_BYTES as u64 + 1);
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(|error| format!(": {error}"))
}

async fn download(client: &Client, url: &Url) -> Result<Vec<u8>, String> {
    let failed = |error| format!(": {}", tenon_http::describe(&error));
    let mut response = client.get(url.clone()).send().await.map_err(failed)?;
    if !response.status().is_success() {
        return Err(format!(": HTTP {}", response.status()));
    }
    // One byte too many, so that `add` refuses it for its size.
    let body = tenon_http::read_body(&mut response, MAX_BYTES + 1, None).await;
    match body.incomplete {
        Some(BodyError::Broken(error)) => Err(failed(error)),
        _ => Ok(body.bytes),
    }
}

fn parse(bytes: &[u8]) -> Result<Value, String> {
    let text = tenon_text::decode(bytes).map_err(|error| format!(": {error}"))?;
    let as_json =
        serde_json::from_str(&text).map_err(|error| format!(":{}: {error}", error.line()));
    if as_json.is_ok() {
        return as_json;
    }
    let options = yaml::options! {
        // They count what aliases expand to, so a small file cannot fill the memory.
        budget: yaml::budget! {
            max_depth: 128,
            max_nodes: 100_000 + text.len(),
            max_events: 200_000 + 2 * text.len(),
            max_total_scalar_bytes: (4 << 20) + 4 * text.len(),
        },
        strict_booleans: true,
        with_snippet: false,
    };
    match yaml::parse(&text, options) {
        Ok(document) => Ok(document.into_json()),
        Err(_) if text.trim_start().starts_with('{') => as_json,
        Err(error) => {
            let line = error.line.map(|line| format!(":{line}"));
            Err(format!("{}: {}", line.unwrap_or_default(), error.message))
        }
    }
}
