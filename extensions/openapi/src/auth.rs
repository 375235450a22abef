//! Credentials from the environment, and which operations get them.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    documents::Documents,
    schema::list,
    style::{Location, escape},
};

/// A credential, by the variable that holds it. The model never sees its value.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Auth {
    #[serde(rename = "type")]
    kind: Kind,
    pub(crate) env: String,
    username: Option<String>,
    header: Option<String>,
    query: Option<String>,
    cookie: Option<String>,
    scheme: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Bearer,
    Basic,
    #[serde(alias = "api_key", alias = "apiKey")]
    ApiKey,
}

/// Security schemes that go together.
pub(crate) type Requirement = Vec<Scheme>;

pub(crate) struct Scheme {
    name: String,
    kind: Option<Kind>,
    place: Option<(Location, String)>,
}

/// A credential, and where it goes in one operation's requests.
#[derive(Clone)]
pub(crate) struct Credential {
    pub auth: Auth,
    pub location: Location,
    pub name: String,
}

impl Auth {
    fn new(kind: Kind, variable: impl Into<String>) -> Self {
        let env = variable.into();
        Self {
            kind,
            env,
            username: None,
            header: None,
            query: None,
            cookie: None,
            scheme: None,
        }
    }

    /// A bearer token, which serves OAuth and OpenID schemes too.
    pub fn bearer(variable: impl Into<String>) -> Self {
        Self::new(Kind::Bearer, variable)
    }

    /// Basic authentication. The variable holds `user:password`.
    pub fn basic(variable: impl Into<String>) -> Self {
        Self::new(Kind::Basic, variable)
    }

    /// An API key, sent where the document says.
    pub fn api_key(variable: impl Into<String>) -> Self {
        Self::new(Kind::ApiKey, variable)
    }

    /// Sends it in this header, whatever the document says.
    pub fn header(mut self, name: impl Into<String>) -> Self {
        self.header = Some(name.into());
        self
    }

    /// Uses it only for the document's security scheme of this name.
    pub fn scheme(mut self, name: impl Into<String>) -> Self {
        self.scheme = Some(name.into());
        self
    }

    fn credential(&self, scheme: Option<&Scheme>) -> Option<Credential> {
        let own = [
            (Location::Header, &self.header),
            (Location::Query, &self.query),
            (Location::Cookie, &self.cookie),
        ];
        let own = own
            .into_iter()
            .find_map(|(location, name)| Some((location, name.clone()?)));
        let (location, name) = own.or_else(|| match self.kind {
            Kind::ApiKey => scheme?.place.clone(),
            _ => Some((Location::Header, "Authorization".into())),
        })?;
        Some(Credential {
            auth: self.clone(),
            location,
            name,
        })
    }

    fn serves(&self, scheme: &Scheme) -> bool {
        self.scheme
            .as_ref()
            .map_or(scheme.kind == Some(self.kind), |name| *name == scheme.name)
    }

    /// What is sent, and each form of the secret that a reply could echo.
    pub(crate) fn value(&self, secret: &str) -> (String, Vec<String>) {
        let mut forms = vec![escape(secret), secret.to_owned()];
        let value = match self.kind {
            Kind::ApiKey => secret.to_owned(),
            Kind::Bearer => format!("Bearer {secret}"),
            Kind::Basic => {
                let pair = self
                    .username
                    .as_ref()
                    .map_or(secret.to_owned(), |user| format!("{user}:{secret}"));
                forms.insert(0, STANDARD.encode(&pair));
                forms.extend(
                    pair.split_once(':')
                        .map(|(_, password)| password.to_owned()),
                );
                format!("Basic {}", forms[0])
            }
        };
        (value, forms)
    }
}

pub(crate) fn requirements(
    documents: &Documents,
    root: &Value,
    any_of: &Value,
) -> Vec<Requirement> {
    let scheme = |name: &String| {
        let all = root
            .get("securityDefinitions")
            .unwrap_or(&root["components"]["securitySchemes"]);
        let from = documents.follow(&all[name]).unwrap_or(&Value::Null);
        let http = from["scheme"].as_str().map(str::to_lowercase);
        let kind = match (from["type"].as_str(), http.as_deref()) {
            (Some("apiKey"), _) => Some(Kind::ApiKey),
            (Some("basic"), _) | (_, Some("basic")) => Some(Kind::Basic),
            (Some("oauth2" | "openIdConnect"), _) | (_, Some("bearer")) => Some(Kind::Bearer),
            _ => None,
        };
        let place = Location::named(&from["in"]).zip(from["name"].as_str().map(str::to_owned));
        Scheme {
            name: name.clone(),
            kind,
            place,
        }
    };
    let all_of = |names: &Value| {
        names
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| scheme(name))
            .collect()
    };
    list(any_of).iter().map(all_of).collect()
}

/// The credentials of the first requirement that can be met. If none can, those that need no
/// security scheme to be placed, since many documents leave their schemes out. None if the
/// operation says that it needs none.
pub(crate) fn choose(given: &[Auth], security: Option<&[Requirement]>) -> Vec<Credential> {
    if security.is_some_and(|any_of| any_of.iter().all(Vec::is_empty)) {
        return Vec::new();
    }
    let meet = |scheme: &Scheme| {
        let serving = given.iter().filter(|auth| auth.serves(scheme));
        serving
            .min_by_key(|auth| auth.scheme.is_none())?
            .credential(Some(scheme))
    };
    let mut any_of = security
        .into_iter()
        .flatten()
        .filter(|all_of| !all_of.is_empty());
    let met = any_of.find_map(|all_of| all_of.iter().map(meet).collect());
    let unbound = given.iter().filter(|auth| auth.scheme.is_none());
    met.unwrap_or_else(|| unbound.filter_map(|auth| auth.credential(None)).collect())
}
