//! `[ext.server]`.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use tenon_core::{ApprovalRequest, Ask, ConfigError, QuestionKind, RunOptions, User};

/// The role that may do everything.
pub const ADMIN: &str = "admin";
const MARK: &str = "served";
const LONGEST_IDLE_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// Marks a run as one that a server began: its tools depend on its user's roles, and a server
/// resumes it after a crash.
pub fn mark_served(options: &mut RunOptions) {
    options.metadata.insert(MARK.into(), true.into());
}

/// Whether a server began the run.
pub fn is_served(options: &RunOptions) -> bool {
    options.metadata.contains_key(MARK)
}

/// Whether the run's user may see what is personal to this machine's: any but a server's ordinary
/// users.
pub fn is_owner(options: &RunOptions) -> bool {
    !is_served(options) || options.user.has_role(ADMIN)
}

/// Whether `pattern`, which may end in `*`, names the tool or command `name`.
pub fn is_named(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => pattern == name,
    }
}

/// A server's limits, and who may do what.
#[derive(Debug, Clone, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The names that the server answers to, beside `localhost` and IP addresses.
    #[schemars(extend("x-zh" = "除 localhost 和 IP 地址外，服务器接受的主机名。"))]
    pub hosts: Vec<String>,
    /// The origins whose pages may call it, beside its own.
    #[schemars(extend("x-zh" = "除自身外，允许调用它的网页来源。"))]
    pub origins: Vec<String>,
    /// Where people reach it, if that is through a proxy.
    #[schemars(extend("x-zh" = "经由代理时，用户访问它的地址。"))]
    pub public_url: Option<String>,
    /// The most bytes in a request's body, or in a socket's message.
    #[schemars(extend("x-zh" = "请求体或 WebSocket 消息的最大字节数。"))]
    pub max_body: usize,
    /// The most runs at once.
    #[schemars(extend("x-zh" = "同时进行的运行数上限。"))]
    pub max_runs: usize,
    /// The most runs at once for one user who is not an admin.
    #[schemars(extend("x-zh" = "每位非管理员用户同时进行的运行数上限。"))]
    pub max_runs_per_user: usize,
    /// The most requests in a minute for one user who is not an admin.
    #[schemars(extend("x-zh" = "每位非管理员用户每分钟的请求数上限。"))]
    pub requests_per_minute: u32,
    /// The same for an admin.
    #[schemars(extend("x-zh" = "每位管理员每分钟的请求数上限。"))]
    pub admin_requests_per_minute: u32,
    /// The most bytes in the body of a request to a webhook.
    #[schemars(extend("x-zh" = "发往 webhook 的请求体的字节数上限。"))]
    pub max_webhook_body: usize,
    /// The most requests in a minute to one extension's webhooks, from one address. All addresses
    /// together get ten times as many.
    #[schemars(extend("x-zh" = "一个地址每分钟对一个扩展的 webhook 的请求数上限。所有地址合计为其十倍。"))]
    pub webhook_requests_per_minute: u32,
    /// Whether users may give the plain confirmations of their own runs. Admins may approve anything.
    #[schemars(extend("x-zh" = "用户能否确认自己运行中的普通请求。"))]
    pub self_approval: bool,
    /// How long runs get to end when the server stops.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String", extend("x-zh" = "服务器停止时，等待运行结束的时间。"))]
    pub shutdown_grace: Duration,
    /// How long after its last run a session gets `session_end`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String", extend("x-zh" = "最后一次运行后多久触发 session_end。"))]
    pub session_idle: Duration,
    /// How long a connection may take to send the headers of its next request.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String", extend("x-zh" = "等待连接发来下一个请求头的最长时间。"))]
    pub idle_timeout: Duration,
    /// More tools, and `/commands`, that are for admins only. A name may end in `*`.
    #[schemars(extend("x-zh" = "其他仅限管理员的工具和 /命令，名称可用 * 结尾。"))]
    pub admin_tools: Vec<String>,
    /// The admins' tools that others get too: by role, by `user:ID`, or `*` for everyone.
    #[schemars(extend("x-zh" = "把管理员的工具授予他人：按角色、user:ID，或以 * 表示所有人。"))]
    pub grants: BTreeMap<String, Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hosts: Vec::new(),
            origins: Vec::new(),
            public_url: None,
            max_body: 8 << 20,
            max_runs: 2000,
            max_runs_per_user: 16,
            requests_per_minute: 600,
            admin_requests_per_minute: 60_000,
            max_webhook_body: 1 << 20,
            webhook_requests_per_minute: 120,
            self_approval: true,
            shutdown_grace: Duration::from_secs(10),
            session_idle: Duration::from_secs(30 * 60),
            idle_timeout: Duration::from_secs(30),
            admin_tools: Vec::new(),
            grants: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// Whether the run's own user may approve `request`, and not only an admin. Each of its
    /// questions must say so: otherwise the one whom a guard asks about would answer the guard.
    pub fn lets_user_approve(&self, request: &ApprovalRequest) -> bool {
        // The user of a woken run is an extension, and no person.
        if request.session.starts_with(super::WAKER_PREFIX) {
            return false;
        }
        let is_for_user = |ask: &Ask| ask.user_may_answer || ask.by == Ask::BY_TOOL;
        let question = request.question.as_ref();
        let is_typed = question.is_some_and(|question| question.kind != QuestionKind::Confirm);
        (self.self_approval || is_typed) && request.asks.iter().all(is_for_user)
    }

    /// Whether `user`, who is no admin, may not use the tool or command `name`. The settings can add
    /// to what `is_for_admins` by itself, and grant any of it to others.
    pub fn withholds(&self, user: &User, name: &str, is_for_admins: bool) -> bool {
        let is_this_user = |who: &str| match who.strip_prefix("user:") {
            Some(id) => id == user.id,
            None => who == "*" || user.has_role(who),
        };
        let is_listed = |patterns: &[String]| patterns.iter().any(|it| is_named(it, name));
        let mut grants = self.grants.iter();
        (is_for_admins || is_listed(&self.admin_tools))
            && !grants.any(|(who, names)| is_this_user(who) && is_listed(names))
    }

    /// Refuses values that could only be mistakes.
    pub fn check(&self) -> Result<(), ConfigError> {
        let limits = [
            ("max_body", self.max_body == 0),
            ("max_webhook_body", self.max_webhook_body == 0),
            (
                "webhook_requests_per_minute",
                self.webhook_requests_per_minute == 0,
            ),
            ("max_runs", self.max_runs == 0),
            ("max_runs_per_user", self.max_runs_per_user == 0),
            ("requests_per_minute", self.requests_per_minute == 0),
            (
                "admin_requests_per_minute",
                self.admin_requests_per_minute == 0,
            ),
        ];
        if let Some((key, _)) = limits.into_iter().find(|(_, is_zero)| *is_zero) {
            return Err(ConfigError::new([key], "expected a number above zero"));
        }
        if self.idle_timeout.is_zero() || self.idle_timeout > LONGEST_IDLE_TIMEOUT {
            let why = "expected a time above zero, and of at most a day";
            return Err(ConfigError::new(["idle_timeout"], why));
        }
        let origins = self.origins.iter().map(|url| ("origins", url));
        for (key, url) in origins.chain(self.public_url.iter().map(|url| ("public_url", url))) {
            let host = url
                .strip_prefix("https://")
                .or_else(|| url.strip_prefix("http://"));
            let host = host.unwrap_or_default().trim_end_matches('/');
            if host.is_empty() || host.contains(['/', '?', '#', '*', ' ']) {
                let why = "expected an address with no path, such as https://tenon.example.com";
                return Err(ConfigError::new([key], why));
            }
        }
        if self.hosts.iter().any(|host| host.contains(['/', ':', '*'])) {
            Err(ConfigError::new(
                ["hosts"],
                "expected names with no scheme or port",
            ))
        } else {
            Ok(())
        }
    }
}
