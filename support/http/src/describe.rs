use std::{error::Error, io, iter};

use reqwest::Url;

/// One line that says what failed, where, and what to check. URLs are cut to their [`public_url`].
pub fn describe(error: &reqwest::Error) -> String {
    let cause = causes(error)
        .last()
        .map_or_else(String::new, ToString::to_string);
    let cause = cause
        .split_whitespace()
        .map(without_credentials)
        .collect::<Vec<_>>()
        .join(" ");
    let target = error
        .url()
        .map_or_else(|| "the server".to_owned(), public_url);
    let line = if let Some(status) = error.status() {
        format!("{target} answered {status}")
    } else if let Some(tls) = tls_error(error) {
        format!("no secure connection to {target}: {tls}{}", tls_advice(tls))
    } else if error.is_connect() {
        let cause = if error.is_timeout() {
            "timed out"
        } else {
            &cause
        };
        let route = if is_mentioned(error, &["tunnel", "socks"]) {
            " through the proxy"
        } else {
            ""
        };
        format!(
            "cannot connect to {target}{route}: {cause}; check the address, the network and any proxy variables"
        )
    } else if error.is_timeout() {
        format!("{target} did not answer in time")
    } else if error.is_builder() {
        format!("cannot make a request to {target}: {cause}")
    } else if error.is_redirect() {
        format!("cannot follow the redirect from {target}: {cause}")
    } else {
        format!("the connection to {target} broke: {cause}")
    };
    tenon_text::one_line(&line, 600)
}

/// Whether the same request is bound to fail again: it is malformed, its redirects lead nowhere,
/// the proxy wants a login, or the peer's TLS cannot be trusted or is not TLS.
pub fn is_permanent(error: &reqwest::Error) -> bool {
    error.is_builder()
        || error.is_redirect()
        || error.is_connect()
            && (tls_error(error).is_some_and(|tls| !matches!(tls, rustls::Error::AlertReceived(_)))
                || is_mentioned(error, &["proxy authorization required"]))
}

/// A URL without the parts that can hold credentials: user, password, query and fragment.
pub fn public_url(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    format!("{}://{host}{port}{}", url.scheme(), url.path())
}

fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
        return word.to_owned();
    };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or_default())
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(Some(error as &(dyn Error + 'static)), |&error| {
        // `io::Error::source` skips the error that it wraps.
        match error
            .downcast_ref::<io::Error>()
            .and_then(io::Error::get_ref)
        {
            Some(inner) => Some(inner as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
}

/// For errors whose types are private to reqwest and hyper.
fn is_mentioned(error: &reqwest::Error, words: &[&str]) -> bool {
    causes(error).skip(1).any(|cause| {
        let text = cause.to_string().to_lowercase();
        words.iter().any(|word| text.contains(word))
    })
}

fn tls_error(error: &reqwest::Error) -> Option<&rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn tls_advice(error: &rustls::Error) -> &'static str {
    match error {
        rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer) => {
            "; to trust a private authority, name its certificate in SSL_CERT_FILE"
        }
        rustls::Error::General(_) => {
            "; install the system's CA certificates, or check SSL_CERT_FILE and SSL_CERT_DIR"
        }
        rustls::Error::InvalidMessage(_) => "; if the server speaks plain HTTP, use http://",
        _ => "",
    }
}
