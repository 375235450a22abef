//! A Hugging Face hub on loopback, with one repository.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt::Write as _,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
};

use sha1::Sha1;
use sha2::{Digest, Sha256};
use tenon_local::{LocalModel, Source};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::{support::model_with, tiny::Tiny};

pub const REPO: &str = "tests/tiny";
pub const WEIGHTS: &str = "model.safetensors";

/// What goes wrong with one download of weights.
#[derive(Clone, Copy)]
pub enum Fault {
    CloseAfter(usize),
    HangAfter(usize),
    IgnoreRange,
    FlipAByte,
    Status(u16),
}

#[derive(Debug, Clone)]
pub struct Seen {
    pub is_get: bool,
    pub path: String,
    pub offset: usize,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, Vec<u8>>,
    pub commit: String,
    pub faults: VecDeque<Fault>,
    /// Answers every request, with no headers of a hub's.
    pub status: Option<u16>,
    /// Where requests for weights are redirected.
    pub storage: Option<String>,
    pub seen: Vec<Seen>,
}

pub struct MockHub {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    /// Serves a model that says hello, until the test's runtime ends.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let files = Tiny::saying_hello().files(1);
        let state = Arc::new(Mutex::new(State {
            files,
            commit: "c1".into(),
            ..State::default()
        }));
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serve(socket, shared.clone()));
            }
        });
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn model(&self, cache: &Path) -> LocalModel {
        self.model_with(cache, &[])
    }

    pub fn model_with(&self, cache: &Path, variables: &[(&str, &str)]) -> LocalModel {
        let variables = [variables, &[("HF_ENDPOINT", &self.url)]].concat();
        model_with(Source::hub(REPO), cache, &variables)
    }

    /// Where each download of weights was asked to start.
    pub fn offsets(&self) -> Vec<usize> {
        let state = self.state();
        let downloads = state
            .seen
            .iter()
            .filter(|seen| seen.is_get && seen.path.ends_with(".safetensors"));
        downloads.map(|seen| seen.offset).collect()
    }
}

async fn serve(socket: TcpStream, state: Arc<Mutex<State>>) -> std::io::Result<()> {
    let mut socket = BufReader::new(socket);
    let mut head = String::new();
    while socket.read_line(&mut head).await? > 2 {}
    let header = |name| head.lines().find_map(|line| line.strip_prefix(name));
    let offset = header("range: bytes=").map(|range| range.trim_end_matches('-').parse().unwrap());
    let seen = Seen {
        is_get: head.starts_with("GET"),
        path: head.split(' ').nth(1).unwrap_or_default().to_owned(),
        offset: offset.unwrap_or(0),
        authorization: header("authorization: ").map(str::to_owned),
    };
    let (response, hang) = state.lock().unwrap().respond(seen);
    socket.write_all(&response).await?;
    if hang {
        socket.read_line(&mut head).await?;
    }
    Ok(())
}

impl State {
    /// The bytes to send, and whether to keep the connection open after them.
    fn respond(&mut self, seen: Seen) -> (Vec<u8>, bool) {
        self.seen.push(seen.clone());
        let head = |status: u16, headers: &str| {
            format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n").into_bytes()
        };
        let place = seen
            .path
            .strip_prefix(&format!("/{REPO}/resolve/"))
            .and_then(|rest| rest.split_once('/'));
        let place = place.filter(|(revision, _)| ["main", &self.commit].contains(revision));
        let file = place.and_then(|(_, name)| self.files.get(name));
        let (Some(file), None) = (file, self.status) else {
            return (head(self.status.unwrap_or(404), ""), false);
        };
        let size = file.len();
        let is_weights = seen.path.ends_with(".safetensors");
        let etag = if is_weights {
            format!("{:x}", Sha256::digest(file))
        } else {
            format!(
                "{:x}",
                Sha1::new_with_prefix(format!("blob {size}\0"))
                    .chain_update(file)
                    .finalize()
            )
        };
        let mut headers = format!("x-repo-commit: {}\r\n", self.commit);
        if let Some(storage) = self.storage.as_ref().filter(|_| is_weights) {
            let path = &seen.path;
            write!(headers, "location: {storage}{path}\r\nx-linked-etag: \"{etag}\"\r\nx-linked-size: {size}\r\n").unwrap();
            return (head(302, &headers), false);
        }
        let fault = self.faults.pop_front_if(|_| is_weights && seen.is_get);
        let offset = if matches!(fault, Some(Fault::IgnoreRange)) {
            0
        } else {
            seen.offset
        };
        let mut body = if seen.is_get {
            file[offset..].to_vec()
        } else {
            Vec::new()
        };
        match fault {
            Some(Fault::CloseAfter(bytes) | Fault::HangAfter(bytes)) => body.truncate(bytes),
            Some(Fault::FlipAByte) => *body.last_mut().unwrap() ^= 1,
            Some(Fault::Status(status)) => return (head(status, ""), false),
            Some(Fault::IgnoreRange) | None => {}
        }
        write!(
            headers,
            "etag: \"{etag}\"\r\ncontent-length: {}\r\n",
            size - offset
        )
        .unwrap();
        if offset > 0 {
            write!(
                headers,
                "content-range: bytes {offset}-{}/{size}\r\n",
                size - 1
            )
            .unwrap();
        }
        let status = if offset > 0 { 206 } else { 200 };
        (
            [head(status, &headers), body].concat(),
            matches!(fault, Some(Fault::HangAfter(_))),
        )
    }
}
