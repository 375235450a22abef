//! A `postgres://` URL, read. No error quotes any part of it, since any part may be a password.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use percent_encoding::percent_decode_str;
use tenon_core::store::StoreError;
use tokio_postgres::{
    Config,
    config::{ChannelBinding, Host, TargetSessionAttrs},
};

use super::tls::{Mode, Tls};

const PARAMETERS: &str = "host port user password dbname sslmode sslrootcert sslcert sslkey \
    channel_binding target_session_attrs application_name options connect_timeout schema \
    pool_size lease answer_timeout retry_for run_retry_for";

/// Where a PostgreSQL store is, and how to reach it. It is shown without its password.
#[derive(Clone)]
pub struct PostgresUrl {
    pub(super) config: Config,
    pub(super) tls: Tls,
    pub(super) schema: String,
    pub(super) pool_size: usize,
    pub(super) lease: Duration,
    pub(super) connect_timeout: Duration,
    pub(super) answer_timeout: Duration,
    pub(super) retry_for: Duration,
    pub(super) run_retry_for: Duration,
    secrets: Vec<String>,
}

impl PostgresUrl {
    /// The variable that gives the password if the URL has none.
    pub const PASSWORD_VARIABLE: &str = "PGPASSWORD";

    /// Whether `text` is meant as such a URL, well formed or not.
    pub fn is_meant(text: &str) -> bool {
        let scheme = text.trim().split_once(':').map(|(scheme, _)| scheme);
        scheme.is_some_and(|s| ["postgres", "postgresql"].contains(&&*s.to_ascii_lowercase()))
    }

    /// Reads `url` alone, with nothing from the environment.
    pub fn parse(url: &str) -> Result<Self, StoreError> {
        Self::parse_in(url, Path::new(""), |_| None)
    }

    /// Reads `url`, whose relative paths start from `folder`. What it leaves out comes from the
    /// `variable`s `PGPASSWORD`, `PGSSLMODE` and `PGSSLROOTCERT`, and from `HOME`'s
    /// `.postgresql/root.crt`.
    pub fn parse_in(
        url: &str,
        folder: &Path,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, StoreError> {
        Self::read(url.trim(), folder, &|name| {
            variable(name).filter(|v| !v.is_empty())
        })
        .map_err(|why| StoreError::Failed(format!("the PostgreSQL URL is not valid: {why}")))
    }

    /// The texts that would give the password away, for whatever hides secrets.
    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    fn read(
        url: &str,
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let mut given = Parameters::of(url)?;
        let mut config = Config::new();
        let mut secrets = std::mem::take(&mut given.secrets);
        let hosts = given.take("host").ok_or("it names no host")?;
        hosts.split(',').for_each(|host| _ = config.host(host));
        for port in given.take("port").unwrap_or_default().split(',') {
            let port = if port.is_empty() { "5432" } else { port };
            config.port(port.parse().map_err(|_| "the port is not a number")?);
        }
        given.take("user").map(|user| config.user(user));
        given.take("dbname").map(|name| config.dbname(name));
        given.take("options").map(|options| config.options(options));
        config.application_name(given.take("application_name").unwrap_or("tenon".into()));
        if let Some(password) = given.take("password").or(variable(Self::PASSWORD_VARIABLE)) {
            config.password(&password);
            secrets.push(password);
        }
        config.channel_binding(match given.take("channel_binding").as_deref() {
            None | Some("prefer") => ChannelBinding::Prefer,
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            _ => return Err("`channel_binding` is disable, prefer or require".into()),
        });
        let attributes = given.take("target_session_attrs");
        if !matches!(
            attributes.as_deref(),
            None | Some("any" | "read-write" | "primary")
        ) {
            return Err("`target_session_attrs` must allow a server that can write".into());
        }
        if config.get_hosts().len() > 1 {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }

        let home = variable("HOME").map(PathBuf::from);
        let path = |path: String| match (path.strip_prefix("~/"), &home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => folder.join(path),
        };
        let mode = given.take("sslmode").or(variable("PGSSLMODE"));
        let roots = given.take("sslrootcert").or(variable("PGSSLROOTCERT"));
        let default = home.as_ref().map(|home| home.join(".postgresql/root.crt"));
        let identity = match (given.take("sslcert"), given.take("sslkey")) {
            (Some(certificate), Some(key)) => Some((path(certificate), path(key))),
            (None, None) => None,
            _ => return Err("`sslcert` and `sslkey` go together".into()),
        };
        let mut tls = match roots.as_deref() {
            Some("system") => Tls::of_system(mode.as_deref(), identity)?,
            _ => {
                let roots = roots
                    .map(path)
                    .or(default.filter(|default| default.exists()));
                Tls::new(mode.as_deref(), roots, identity)?
            }
        };
        let is_tcp = |host: &Host| matches!(host, Host::Tcp(_));
        if !config.get_hosts().iter().any(is_tcp) {
            tls.mode = Mode::Disable;
        }

        let schema = given.take("schema").unwrap_or("tenon".into());
        let is_plain = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_';
        if schema.len() > 63 || !schema.bytes().all(is_plain) {
            return Err("`schema` is at most 63 small letters, digits and `_`".into());
        }
        let mut seconds = |name, default, min| {
            given
                .number(name, default, min)
                .map(|n| Duration::from_secs(n.into()))
        };
        Ok(Self {
            lease: seconds("lease", 15, 1)?,
            connect_timeout: seconds("connect_timeout", 5, 1)?,
            answer_timeout: seconds("answer_timeout", 10, 3)?,
            retry_for: seconds("retry_for", 5, 0)?,
            run_retry_for: seconds("run_retry_for", 60, 0)?,
            pool_size: given.number("pool_size", 8, 1)?.into(),
            config,
            tls,
            schema,
            secrets,
        })
    }
}

/// The URL's parts under libpq's names for them. A later one overrules an earlier.
struct Parameters {
    values: Vec<(String, String)>,
    secrets: Vec<String>,
}

impl Parameters {
    fn of(url: &str) -> Result<Self, String> {
        let rest = url.split_once("://").filter(|_| PostgresUrl::is_meant(url));
        let (_, rest) = rest.ok_or("it must begin with postgres://")?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains(['@', '/', '?']) {
            let why = "in a name, a password or a parameter, write @ as %40, / as %2F and ? as %3F";
            return Err(why.into());
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
        let servers = servers
            .split(',')
            .map(|server| match server.rsplit_once(':') {
                Some((host, port)) if !server.ends_with(']') => {
                    (host.trim_matches(['[', ']']), port)
                }
                _ => (server.trim_matches(['[', ']']), ""),
            });
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.unzip();
        let hosts = hosts.join(",");
        let ports = ports.join(",");
        let mut parts = vec![("user", user), ("password", password), ("dbname", database)];
        parts.extend([("host", &*hosts), ("port", &*ports)]);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if !PARAMETERS.split(' ').any(|known| known == name) {
                return Err(match tenon_text::nearest(name, PARAMETERS.split(' ')) {
                    Some(near) => format!("a parameter is unknown; did you mean `{near}`?"),
                    None => format!("a parameter is unknown; these are known: {PARAMETERS}"),
                });
            }
            parts.push((name, value));
        }
        let mut values = Vec::new();
        let mut secrets = Vec::new();
        for (name, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
            if name == "password" {
                // The whole URL too, since a short password cannot be told from ordinary text.
                secrets.extend([url, value].map(str::to_owned));
            }
            let decoded = percent_decode_str(value).decode_utf8();
            let decoded = decoded.map_err(|_| format!("`{name}` is not UTF-8"))?;
            values.push((name.to_owned(), decoded.into_owned()));
        }
        Ok(Self { values, secrets })
    }

    fn take(&mut self, wanted: &str) -> Option<String> {
        let last = self.values.iter().rposition(|(name, _)| name == wanted)?;
        Some(self.values.remove(last).1)
    }

    fn number(&mut self, name: &str, default: u16, min: u16) -> Result<u16, String> {
        let number = self.take(name).map_or(Some(default), |n| n.parse().ok());
        let wrong = || format!("`{name}` is a whole number from {min} to 3600");
        number
            .filter(|n| (min..=3600).contains(n))
            .ok_or_else(wrong)
    }
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = &self.config;
        let ports = config.get_ports().iter().cycle();
        let servers = config
            .get_hosts()
            .iter()
            .zip(ports)
            .map(|(host, port)| match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
                Host::Tcp(name) => format!("{name}:{port}"),
                #[cfg(unix)]
                Host::Unix(folder) => format!("[{}]:{port}", folder.display()),
            });
        let servers = servers.collect::<Vec<_>>().join(",");
        let user = config.get_user().map(|user| format!("{user}@"));
        let user = user.unwrap_or_default();
        let database = config.get_dbname();
        write!(f, "postgres://{user}{servers}/{}", database.unwrap_or(""))?;
        match &*self.schema {
            "tenon" => Ok(()),
            schema => write!(f, "?schema={schema}"),
        }
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
