//! Routes, pages and channels, as an extension declares them.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An HTTP route, under the extension's own prefix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Route {
    /// In capitals. The default is `GET`.
    #[serde(default = "default_method")]
    pub method: String,
    /// Such as `/items/{id}`. A last part `{*rest}` takes all that is left.
    pub path: String,
    /// Only admins may call it.
    #[serde(default)]
    pub admin: bool,
    /// Anyone may call it, with no login. Its handler must check a signature or a secret.
    #[serde(default)]
    pub webhook: bool,
}

fn default_method() -> String {
    "GET".into()
}

fn parameter(part: &str) -> Option<&str> {
    part.strip_prefix('{')?.strip_suffix('}')
}

impl Route {
    /// A route that every user may call.
    pub fn new(method: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            path: path.into(),
            admin: false,
            webhook: false,
        }
    }

    /// Anyone may call it, with no login.
    pub fn webhook(mut self) -> Self {
        self.webhook = true;
        self
    }

    /// Only admins may call it.
    pub fn admin(mut self) -> Self {
        self.admin = true;
        self
    }

    /// The values of its `{parts}`, if a path of these decoded parts is its own.
    pub fn matches(&self, parts: &[String]) -> Option<BTreeMap<String, String>> {
        let mut params = BTreeMap::new();
        let mut parts = parts.iter();
        for own in self.path.split('/').skip(1) {
            let part = parts.next()?;
            match parameter(own).map(|name| (name, name.strip_prefix('*'))) {
                Some((_, Some(name))) => {
                    let rest = parts.by_ref().fold(part.clone(), |all, p| all + "/" + p);
                    params.insert(name.to_owned(), rest);
                }
                Some((name, _)) if !part.is_empty() => _ = params.insert(name.into(), part.clone()),
                None if own == part => {}
                _ => return None,
            }
        }
        parts.next().is_none().then_some(params)
    }

    /// For each part: 0 if it is fixed, 1 for `{id}` and 2 for `{*rest}`. Of two routes that match,
    /// the lesser by this wins, so `/items/new` comes before `/items/{id}` whatever their order.
    pub(crate) fn part_ranks(&self) -> Vec<u8> {
        let of = |part| parameter(part).map_or(0, |name| 1 + u8::from(name.starts_with('*')));
        self.path.split('/').map(of).collect()
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let mut pairs = self.path.split('/').zip(other.path.split('/'));
        self.method == other.method
            && self.part_ranks() == other.part_ranks()
            && pairs.all(|(a, b)| a == b || parameter(a).is_some())
    }

    /// Refuses a route that a server could not mount.
    pub fn check(&self) -> Result<(), String> {
        let Self { method, path, .. } = self;
        if self.admin && self.webhook {
            return Err(format!(
                "the webhook `{path}` has no login, so it cannot be `admin`"
            ));
        }
        let is_method = !method.is_empty() && method.bytes().all(|c| c.is_ascii_uppercase());
        let is_part = |part: &str| match parameter(part) {
            Some(name) => is_name(name.trim_start_matches('*')),
            None => part != ".." && !part.contains(['{', '}', '?', '#']),
        };
        let has_early_rest = self
            .part_ranks()
            .iter()
            .rev()
            .skip(1)
            .any(|&kind| kind == 2);
        if is_method && path.starts_with('/') && path.split('/').all(is_part) && !has_early_rest {
            Ok(())
        } else {
            Err(format!(
                "`{method} {path}` is not a route: write it like `GET /items`"
            ))
        }
    }
}

/// A webhook as a permission, for the person who installs its extension.
pub fn describe_webhook(path: &str) -> String {
    let path = tenon_text::printable(path).replace('\n', "\\n");
    format!("take requests from anyone, with no login, at the server's webhook {path}")
}

/// A page of the console.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Page {
    /// Its name in addresses.
    pub name: String,
    /// What people see it called.
    pub title: Option<String>,
    /// Its group in the menu.
    pub category: Option<String>,
    /// Its icon's name.
    pub icon: Option<String>,
    /// The built-in component that shows it.
    pub component: Option<String>,
    /// Else an ES module, among the extension's files. It acts with its viewer's login, and so takes
    /// `intercept`.
    pub module: Option<PathBuf>,
    /// Else an HTML file, among the extension's files.
    pub iframe: Option<PathBuf>,
    /// Only admins see it.
    #[serde(default)]
    pub admin: bool,
}

macro_rules! setters {
    ($($field:ident: $kind:ty),*) => {$(
        #[doc = concat!("Sets its `", stringify!($field), "`.")]
        pub fn $field(mut self, $field: impl Into<$kind>) -> Self {
            self.$field = Some($field.into());
            self
        }
    )*};
}

impl Page {
    /// A page with nothing to show yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    setters!(title: String, category: String, icon: String, component: String);
    setters!(module: PathBuf, iframe: PathBuf);

    /// Only admins see it.
    pub fn admin(mut self) -> Self {
        self.admin = true;
        self
    }

    /// Its module and its HTML file.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.module.iter().chain(&self.iframe).map(PathBuf::as_path)
    }

    /// Refuses a page that a server must not serve.
    pub fn check(&self) -> Result<(), String> {
        check_name("page", &self.name)?;
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let outside = self
            .files()
            .find(|file| !file.components().all(stays_inside));
        outside.map_or(Ok(()), |file| {
            Err(format!(
                "the page {file:?} is not in the extension's folder"
            ))
        })
    }
}

/// A live channel.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Channel {
    /// Its name.
    pub name: String,
    /// Whether a new subscriber first gets a [snapshot](crate::serving::Web::snapshot).
    #[serde(default)]
    pub snapshot: bool,
    /// Only admins may subscribe.
    #[serde(default)]
    pub admin: bool,
}

impl Channel {
    /// A channel that every user may subscribe to.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Only admins may subscribe.
    pub fn admin(mut self) -> Self {
        self.admin = true;
        self
    }

    /// Refuses a name that could not be subscribed to.
    pub fn check(&self) -> Result<(), String> {
        check_name("channel", &self.name)
    }
}

fn is_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.:".contains(c);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(is_plain)
}

pub(super) fn check_name(what: &str, name: &str) -> Result<(), String> {
    let wrong = || format!("{name:?} is not a {what}'s name: use letters, digits and _ - . :");
    is_name(name).then_some(()).ok_or_else(wrong)
}
