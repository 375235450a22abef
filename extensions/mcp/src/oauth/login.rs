//! The authorization-code flow, with the browser's answer taken on loopback.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use rmcp::transport::auth::{
    AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    WWWAuthenticateParams,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::timeout,
};
use url::Url;

use super::{endpoint, manager, store::LoginFile, takes_login};
use crate::{Error, remote::Remote};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REQUEST_BYTES: u64 = 64 << 10;
const FOUND: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n\
    Tenon has the answer. You can close this page.\n";
const NOT_FOUND: &str = "HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n";

/// A login that waits for the user to visit [`url`](Self::url).
pub struct Login {
    url: Url,
    listener: TcpListener,
    manager: AuthorizationManager,
    /// The earlier login stays on disk until this one has worked.
    granted: InMemoryCredentialStore,
    registered_secret: Option<String>,
    file: LoginFile,
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    let mut pairs = url.query_pairs();
    pairs.find_map(|(key, value)| (key == name).then(|| value.into_owned()))
}

impl Login {
    pub(crate) async fn begin(remote: &Arc<Remote>) -> Result<Self, Error> {
        let server = remote.context.expanded()?;
        if !takes_login(&server) {
            let why = "it has no login: it is a program, or its entry has its credentials";
            return Err(Error::new(why));
        }
        let url = endpoint(&server)?;
        let oauth = &server.oauth;
        let file = LoginFile::of(&remote.context, &url);
        let file = file.ok_or_else(|| Error::new("there is no folder to keep logins in"))?;
        // Connecting gets refused, which stores the server's challenge in the file.
        if file.read()?.challenge.is_none()
            && let Err(error) = remote.connection().await
            && !error.is_unauthorized()
        {
            return Err(error);
        }
        let stored = file.read()?;
        let mut manager = manager(&url).await?;
        let granted = InMemoryCredentialStore::new();
        manager.set_credential_store(granted.clone());
        let found = manager.resolve_metadata_from_challenge(stored.challenge.as_deref());
        let metadata = found.await?.metadata;
        let documents = metadata
            .additional_fields
            .get("client_id_metadata_document_supported");
        let document = oauth
            .client_metadata_url
            .as_ref()
            .filter(|_| documents == Some(&true.into()));
        manager.set_metadata(metadata);

        let mut scopes = oauth.scopes.clone();
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }
        let challenge = WWWAuthenticateParams::parse(&stored.challenge.unwrap_or_default(), &url);
        if challenge.is_insufficient_scope() {
            scopes.extend(
                stored
                    .credentials
                    .into_iter()
                    .flat_map(|old| old.granted_scopes),
            );
            let more = challenge.scope.unwrap_or_default();
            scopes.extend(more.split_whitespace().map(str::to_owned));
        }
        scopes.sort();
        scopes.dedup();
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();

        let (listener, redirect) = listen(oauth.callback_port).await?;
        let mut registered_secret = None;
        if let Some(id) = oauth.client_id.as_ref().or(document) {
            let mut client = OAuthClientConfig::new(id, redirect);
            client.client_secret.clone_from(&oauth.client_secret);
            manager.configure_client(client)?;
        } else {
            let client = manager.register_client("Tenon", &redirect, &scopes).await;
            let advice = |error| format!("{error}; register a client, and set `oauth.client_id`");
            registered_secret = client.map_err(|e| Error::new(advice(e)))?.client_secret;
        }
        let page = Url::parse(&manager.get_authorization_url(&scopes).await?).ok();
        let page = page.filter(|page| ["https", url.scheme()].contains(&page.scheme()));
        Ok(Self {
            url: page.ok_or_else(|| Error::new("its login page is not an https address"))?,
            listener,
            manager,
            granted,
            registered_secret,
            file,
        })
    }

    /// The page for the user to open.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Waits for the browser, and stores the tokens. For a browser on another machine, `pasted`
    /// may give the address that it ended at; otherwise pass [`std::future::pending`].
    pub async fn finish(self, pasted: impl Future<Output = String>) -> Result<(), Error> {
        let answer = tokio::select! {
            answer = timeout(LOGIN_TIMEOUT, self.callback()) => {
                answer.map_err(|_| Error::new("nobody logged in within 10 minutes"))??
            }
            text = pasted => Url::parse(text.trim())
                .map_err(|_| Error::new("that is not the address that the browser ended at"))?,
        };
        let [code, state, issuer, error, detail] =
            ["code", "state", "iss", "error", "error_description"].map(|p| parameter(&answer, p));
        let (Some(code), Some(state)) = (code, state) else {
            let why = detail.or(error).unwrap_or_else(|| "it gave no code".into());
            let why = tenon_text::one_line(&why, 300);
            return Err(Error::new(format!("the login was refused: {why}")));
        };
        let manager = &self.manager;
        manager
            .exchange_code_for_token_with_issuer(&code, &state, issuer.as_deref())
            .await?;
        let credentials = self.granted.load().await?;
        self.file.change(|stored| {
            stored.credentials = credentials;
            stored.client_secret = self.registered_secret;
        })
    }

    /// Browsers open connections that they never use, so all are served side by side.
    async fn callback(&self) -> Result<Url, Error> {
        let state = parameter(&self.url, "state");
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    let (stream, _) = accepted.map_err(|error| Error::new(error.to_string()))?;
                    visits.push(visit(stream, &state));
                }
                Some(visited) = visits.next() => if let Some(answer) = visited {
                    return Ok(answer);
                },
            }
        }
    }
}

async fn listen(port: Option<u16>) -> Result<(TcpListener, String), Error> {
    let failed = |error| Error::new(format!("cannot listen for the browser's answer: {error}"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await;
    let listener = listener.map_err(failed)?;
    // With a fixed port, this is the address that other clients have users register.
    let host = port.map_or("127.0.0.1", |_| "localhost");
    let port = listener.local_addr().map_err(failed)?.port();
    Ok((listener, format!("http://{host}:{port}/callback")))
}

async fn visit(mut stream: TcpStream, state: &Option<String>) -> Option<Url> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let url = Url::parse(&format!("http://localhost{}", first.split(' ').nth(1)?)).ok();
    let answer = url.filter(|url| url.path() == "/callback" && parameter(url, "state") == *state);
    let page = if answer.is_some() { FOUND } else { NOT_FOUND };
    let _ = stream.write_all(page.as_bytes()).await;
    answer
}
