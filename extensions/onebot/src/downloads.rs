//! Fetches the pictures and files in messages, whose URLs a stranger may have chosen.

use std::net::SocketAddr;

use tenon_core::BoxError;
use tenon_http::{
    AddressRule, BodyError, describe, is_private_name, public_url, read_body,
    reqwest::{Client, Response, header::LOCATION, redirect::Policy},
};
use tenon_kit::Variables;
use url::{Host, Url};

const MOST_REDIRECTS: usize = 5;

pub(crate) struct Downloads {
    pub rule: AddressRule,
    pub variables: Variables,
    pub max_bytes: usize,
}

impl Downloads {
    pub async fn fetch(&self, source: &str) -> Result<Vec<u8>, BoxError> {
        let mut url = Url::parse(source).map_err(|_| "it came without a URL")?;
        for _ in 0..=MOST_REDIRECTS {
            let sent = self.client(&url).await?.get(url.clone()).send().await;
            let response = sent
                .and_then(Response::error_for_status)
                .map_err(|e| describe(&e))?;
            let next = response
                .headers()
                .get(LOCATION)
                .and_then(|next| next.to_str().ok());
            match next.filter(|_| response.status().is_redirection()) {
                Some(next) => url = url.join(next)?,
                None => return self.read(response).await,
            }
        }
        Err(format!("it redirects more than {MOST_REDIRECTS} times").into())
    }

    async fn read(&self, mut response: Response) -> Result<Vec<u8>, BoxError> {
        let url = public_url(response.url());
        let body = read_body(&mut response, self.max_bytes, None).await;
        let bytes = body.whole().map_err(|error| match error {
            BodyError::TooLarge(_) => format!("{url} is larger than `max_image_bytes`"),
            other => other.to_string(),
        })?;
        Ok(bytes)
    }

    /// It connects only to the addresses that were judged, whatever a second lookup would give.
    async fn client(&self, url: &Url) -> Result<Client, BoxError> {
        let is_web = matches!(url.scheme(), "http" | "https");
        let host = url.host().filter(|_| is_web);
        let host = host.ok_or("its URL is not http or https")?;
        let port = url.port_or_known_default().unwrap_or_default();
        let builder = tenon_http::builder_with(|name| self.variables.get(name))?;
        let mut builder = builder.redirect(Policy::none());
        match host {
            Host::Ipv4(address) => self.check(url, &[(address, port).into()])?,
            Host::Ipv6(address) => self.check(url, &[(address, port).into()])?,
            Host::Domain(name) if self.rule.allows_name(name, port) => {}
            Host::Domain(name) if is_private_name(name) => return Err(refusal(url, "private")),
            Host::Domain(name) => {
                // With no address, only a proxy can carry the request.
                let found = tokio::net::lookup_host((name, port)).await;
                let found: Vec<_> = found.into_iter().flatten().collect();
                self.check(url, &found)?;
                builder = builder.resolve_to_addrs(name, &found);
            }
        }
        Ok(tenon_http::build(builder)?)
    }

    fn check(&self, url: &Url, addresses: &[SocketAddr]) -> Result<(), BoxError> {
        let refused = addresses
            .iter()
            .find_map(|it| self.rule.refuses(it.ip(), it.port()));
        refused.map_or(Ok(()), |kind| Err(refusal(url, kind)))
    }
}

fn refusal(url: &Url, kind: &str) -> BoxError {
    let url = public_url(url);
    format!("{url} is at a {kind} address: `image_hosts` under [ext.onebot] can allow it").into()
}
