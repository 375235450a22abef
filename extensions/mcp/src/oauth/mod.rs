//! OAuth: the protocol is `rmcp`'s; the connections, the storage and the browser's part are here.

mod login;
mod network;
mod store;

use std::sync::Arc;

pub use login::Login;
use rmcp::transport::auth::{AuthorizationManager, ClientCredentialsConfig, OAuthClientConfig};
use store::LoginFile;
use url::Url;

use crate::{Error, Server, config::Grant, error::Kind, remote::Identity};

pub(crate) fn endpoint(server: &Server) -> Result<Url, Error> {
    let wrong = |why: String| Error::of(Kind::Lost, why);
    match server.kind.as_deref() {
        None | Some("http" | "streamable-http" | "streamable_http" | "streamableHttp") => {}
        Some(kind) => {
            return Err(wrong(format!(
                "the type `{kind}` is not supported: use its Streamable HTTP address, with the type `http`"
            )));
        }
    }
    let url = Url::parse(server.url.as_deref().unwrap_or_default()).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| wrong("its `url` is not an http:// or https:// address".into()))
}

pub(crate) fn takes_login(server: &Server) -> bool {
    let is_by_person = server.oauth.grant == Grant::AuthorizationCode;
    server.url.is_some() && is_by_person && !server.has_own_authorization()
}

async fn manager(url: &Url) -> Result<AuthorizationManager, Error> {
    let network = Arc::new(network::Network::around(url).await);
    Ok(AuthorizationManager::new_with_oauth_http_client(url.as_str(), network).await?)
}

/// What gives and renews the server's tokens, if it has a login or credentials of its own.
pub(crate) async fn authorized(
    server: &Server,
    identity: &Arc<Identity>,
) -> Result<Option<AuthorizationManager>, Error> {
    let url = endpoint(server)?;
    if server.oauth.grant == Grant::ClientCredentials {
        return as_machine(server, identity, &url).await.map(Some);
    }
    let Some(file) = LoginFile::of(identity, &url).filter(|_| takes_login(server)) else {
        return Ok(None);
    };
    let stored = file.read()?;
    let Some(credentials) = stored.credentials else {
        return Ok(None);
    };
    let mut manager = manager(&url).await?;
    let found = manager.resolve_metadata_from_challenge(stored.challenge.as_deref());
    let metadata = found.await?.metadata;
    manager.set_metadata(metadata);
    manager.set_credential_store(file);
    // False if the tokens are from another authorization server than the present one.
    if !manager.initialize_from_store().await? {
        return Ok(None);
    }
    let mut client = OAuthClientConfig::new(credentials.client_id, url);
    client.client_secret = server.oauth.client_secret.clone().or(stored.client_secret);
    manager.configure_client(client)?;
    Ok(Some(manager))
}

async fn as_machine(
    server: &Server,
    identity: &Identity,
    url: &Url,
) -> Result<AuthorizationManager, Error> {
    let mut manager = manager(url).await?;
    let metadata = manager.resolve_metadata().await?.metadata;
    manager.set_metadata(metadata);
    let config = ClientCredentialsConfig::ClientSecret {
        client_id: server.oauth.client_id.clone().unwrap_or_default(),
        client_secret: server.oauth.client_secret.clone().unwrap_or_default(),
        scopes: server.oauth.scopes.clone(),
        resource: Some(url.to_string()),
    };
    manager.validate_client_credentials_metadata(&config)?;
    manager.configure_client_credentials(&config)?;
    manager.exchange_client_credentials(&config).await?;
    identity.secrets.add(&manager.get_access_token().await?);
    Ok(manager)
}

fn file_of(identity: &Arc<Identity>) -> Option<LoginFile> {
    LoginFile::of(identity, &endpoint(&identity.expanded().ok()?).ok()?)
}

/// Keeps the challenge, whose scopes the next login asks for, and says what the user can do.
pub(crate) fn after_refusal(identity: &Arc<Identity>, challenge: Option<&str>) -> String {
    if !takes_login(&identity.entry) {
        return "it refuses the credentials in its entry".into();
    }
    if let (Some(file), Some(challenge)) = (file_of(identity), challenge) {
        // Without it, a login still finds the server's usual scopes.
        let _ = file.change(|stored| stored.challenge = Some(challenge.to_owned()));
    }
    let need = if challenge.is_some_and(|c| c.contains("insufficient_scope")) {
        "more access than was granted"
    } else {
        "a login"
    };
    format!("it needs {need}: run `tenon mcp login {}`", identity.name)
}

pub(crate) fn note_stored_secrets(identity: &Arc<Identity>) {
    // A file that cannot be read is reported when the server is connected to.
    let _ = file_of(identity).map(|file| file.read());
}

pub(crate) fn logout(identity: &Arc<Identity>) -> Result<bool, Error> {
    if identity.entry.url.is_some() {
        let _ = identity.expanded()?;
    }
    file_of(identity).map_or(Ok(false), |file| file.delete())
}
