//! A login on disk, which only its owner can read.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rmcp::transport::auth::{
    AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tenon_core::async_trait;
use tenon_kit::files::{self, Readers};
use url::Url;

use crate::{Error, error::Kind, offer::names::hash, remote::ServerContext};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct StoredLogin {
    pub credentials: Option<StoredCredentials>,
    /// The secret from dynamic client registration.
    pub client_secret: Option<String>,
    /// The server's last `WWW-Authenticate`.
    pub challenge: Option<String>,
}

#[derive(Clone)]
pub(super) struct LoginFile {
    path: PathBuf,
    context: Arc<ServerContext>,
}

impl LoginFile {
    /// By name and address, so that another project's server of that name never gets the tokens.
    pub fn of(context: &Arc<ServerContext>, url: &Url) -> Option<Self> {
        let name = hash(&format!("{url} {}", context.name), 32) + ".json";
        let path = context.shared.logins.as_ref()?.join(name);
        let context = context.clone();
        Some(Self { path, context })
    }

    fn failed(&self, why: impl std::fmt::Display) -> Error {
        Error::of(
            Kind::Disconnected,
            format!("{}: {why}", self.path.display()),
        )
    }

    pub fn read(&self) -> Result<StoredLogin, Error> {
        let bytes = match tenon_text::read_bytes(&self.path, tenon_text::LARGEST_WRITTEN) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(StoredLogin::default());
            }
            bytes => bytes.map_err(|error| self.failed(error))?,
        };
        let stored = serde_json::from_slice(&bytes);
        let stored = stored.map_err(|_| self.failed("it is damaged: log out, and in again"))?;
        self.note_secrets(&stored);
        Ok(stored)
    }

    fn note_secrets(&self, stored: &StoredLogin) {
        let stored = serde_json::to_value(stored).unwrap_or_default();
        let tokens = &stored["credentials"]["token_response"];
        let all = [
            &tokens["access_token"],
            &tokens["refresh_token"],
            &stored["client_secret"],
        ];
        for secret in all.iter().filter_map(|secret| secret.as_str()) {
            self.context.secrets.add(secret);
        }
    }

    pub fn change(&self, change: impl FnOnce(&mut StoredLogin)) -> Result<(), Error> {
        let _lock = self.lock("write").map_err(|error| self.failed(error))?;
        let mut stored = self.read()?;
        change(&mut stored);
        self.note_secrets(&stored);
        self.write(&stored).map_err(|error| self.failed(error))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    fn write(&self, stored: &StoredLogin) -> io::Result<()> {
        files::write_atomically(&self.path, &serde_json::to_vec(stored)?, Readers::Owner)
    }

    fn lock(&self, purpose: &str) -> io::Result<fs::File> {
        files::create_private_folder(self.folder())?;
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let path = self.path.with_extension(format!("{purpose}.lock"));
        let file = options.create(true).append(true).open(path)?;
        file.lock().map(|()| file)
    }

    pub fn delete(&self) -> Result<bool, Error> {
        let had_tokens = self.read().map_or(true, |old| old.credentials.is_some());
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.failed(error)),
            _ => Ok(had_tokens),
        }
    }
}

fn store_error(error: impl ToString) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map_err(store_error)?.credentials)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.change(|stored| stored.credentials = Some(credentials))
            .map_err(store_error)
    }

    /// Only logging out deletes a login: a server's metadata may be missing for just a moment.
    async fn clear(&self) -> Result<(), AuthError> {
        Ok(())
    }

    /// A refresh token may work only once, and other processes share it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let file = self.clone();
        let lock = tokio::task::spawn_blocking(move || file.lock("refresh")).await;
        let lock = lock.map_err(store_error)?.map_err(store_error)?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}
