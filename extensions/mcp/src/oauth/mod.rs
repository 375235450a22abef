//! OAuth: the protocol is `rmcp`'s; the connections, the storage and the browser's part are here.

mod login;
mod network;
mod store;

use std::sync::Arc;

pub use login::Login;
use rmcp::transport::auth::{AuthorizationManager, ClientCredentialsConfig, OAuthClientConfig};
use store::LoginFile;
use url::Url;

use crate::{Error, Server, config::Grant, error::Kind, remote::ServerContext};

pub(crate) fn endpoint(server: &Server) -> Result<Url, Error> {
    let wrong = |why: String| Error::of(Kind::Disconnected, why);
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
    let network = Arc::new(network::OAuthClient::for_server(url).await);
    Ok(AuthorizationManager::new_with_oauth_http_client(url.as_str(), network).await?)
}

/// What gives and renews the server's tokens. For a server with neither a login nor client
/// credentials it has none, and requests go out as they are.
pub(crate) async fn token_source(
    server: &Server,
    context: &Arc<ServerContext>,
) -> Result<AuthorizationManager, Error> {
    if let Some(manager) = authorized(server, context).await? {
        return Ok(manager);
    }
    let url = endpoint(server)?;
    let unused = Arc::new(network::OAuthClient::new(&url));
    Ok(AuthorizationManager::new_with_oauth_http_client(url.as_str(), unused).await?)
}

async fn authorized(
    server: &Server,
    context: &Arc<ServerContext>,
) -> Result<Option<AuthorizationManager>, Error> {
    let url = endpoint(server)?;
    if server.oauth.grant == Grant::ClientCredentials {
        return with_client_credentials(server, context, &url)
            .await
            .map(Some);
    }
    let Some(file) = LoginFile::of(context, &url).filter(|_| takes_login(server)) else {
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

async fn with_client_credentials(
    server: &Server,
    context: &ServerContext,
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
    context.secrets.add(&manager.get_access_token().await?);
    Ok(manager)
}

fn file_of(context: &Arc<ServerContext>) -> Option<LoginFile> {
    LoginFile::of(context, &endpoint(&context.expanded().ok()?).ok()?)
}

/// Keeps the challenge, whose scopes the next login asks for, and says what the user can do.
pub(crate) fn after_refusal(context: &Arc<ServerContext>, challenge: Option<&str>) -> String {
    if !takes_login(&context.entry) {
        return "it refuses the credentials in its entry".into();
    }
    if let (Some(file), Some(challenge)) = (file_of(context), challenge) {
        // Without it, a login still finds the server's usual scopes.
        let _ = file.change(|stored| stored.challenge = Some(challenge.to_owned()));
    }
    let need = if challenge.is_some_and(|c| c.contains("insufficient_scope")) {
        "more access than was granted"
    } else {
        "a login"
    };
    format!("it needs {need}: run `tenon mcp login {}`", context.name)
}

pub(crate) fn note_stored_secrets(context: &Arc<ServerContext>) {
    // A file that cannot be read is reported when the server is connected to.
    let _ = file_of(context).map(|file| file.read());
}

pub(crate) fn logout(context: &Arc<ServerContext>) -> Result<bool, Error> {
    if context.entry.url.is_some() {
        let _ = context.expanded()?;
    }
    file_of(context).map_or(Ok(false), |file| file.delete())
}
