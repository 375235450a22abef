//! Proxy variables. reqwest can read them itself, but it silently goes direct when one is
//! malformed, lets an empty `HTTP_PROXY` hide `http_proxy`, and sends loopback to the proxy.

use reqwest::{NoProxy, Proxy, Url};

use crate::Error;

/// Never proxied: the proxy would connect to its own machine instead of this one.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1,0.0.0.0";

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The proxies to try, the most specific first.
pub(crate) fn from_variables(variables: Variables) -> Result<Vec<Proxy>, Error> {
    let exempt = either_case(variables, "NO_PROXY")
        .map(|(_, list)| list)
        .unwrap_or_default();
    let exempt: Vec<&str> = exempt
        .split([',', ' '])
        .map(|host| host.strip_prefix("*.").unwrap_or(host))
        .collect();
    if exempt.contains(&"*") {
        return Ok(Vec::new());
    }
    let exempt = NoProxy::from_string(&format!("{LOOPBACK},{}", exempt.join(",")));

    type Scope = fn(Url) -> reqwest::Result<Proxy>;
    let scopes: [(&str, Scope); 3] = [
        ("HTTP_PROXY", Proxy::http),
        ("HTTPS_PROXY", Proxy::https),
        ("ALL_PROXY", Proxy::all),
    ];
    let mut proxies = Vec::new();
    for (name, scope) in scopes {
        // Under CGI, a request's `Proxy` header arrives as `HTTP_PROXY`.
        if name == "HTTP_PROXY" && variables("REQUEST_METHOD").is_some() {
            continue;
        }
        if let Some((variable, value)) = either_case(variables, name) {
            let proxy = address(&value).and_then(|url| scope(url).ok());
            proxies.push(
                proxy
                    .ok_or(Error::Proxy { variable })?
                    .no_proxy(exempt.clone()),
            );
        }
    }
    Ok(proxies)
}

/// The name and value of whichever spelling is set and not blank.
fn either_case(variables: Variables, name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_lowercase()]
        .into_iter()
        .find_map(|name| {
            let value = variables(&name)?.trim().to_owned();
            (!value.is_empty()).then_some((name, value))
        })
}

fn address(value: &str) -> Option<Url> {
    let (scheme, rest) = value.split_once("://").unwrap_or(("http", value));
    let scheme = scheme.to_ascii_lowercase();
    let scheme = match scheme.as_str() {
        // What GNOME's proxy settings export.
        "socks" => "socks5h",
        known @ ("http" | "https" | "socks4" | "socks4a" | "socks5" | "socks5h") => known,
        _ => return None,
    };
    Url::parse(&format!("{scheme}://{rest}"))
        .ok()
        .filter(Url::has_host)
}
