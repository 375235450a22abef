//! The HTTP client for OAuth. Its requests go where the server says, so it keeps a public server
//! from pointing them into a private network.

use std::time::Duration;

use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use tenon_core::BoxError;
use tenon_http::{
    BodyError,
    reqwest::{Request, redirect::Policy},
};
use tokio::net::lookup_host;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 1 << 20;

pub(super) struct OAuthClient {
    server: Url,
    policy: OAuthAddressPolicy,
}

impl OAuthClient {
    pub fn new(server: &Url) -> Self {
        Self {
            server: server.clone(),
            policy: OAuthAddressPolicy::new(server),
        }
    }

    /// Also allows private addresses if the server's name leads to one, since a company's own
    /// server has its authorization server in the same network.
    pub async fn for_server(server: &Url) -> Self {
        let mut client = Self::new(server);
        let addresses = lookup_host((server.domain().unwrap_or_default(), 0)).await;
        let mut addresses = addresses.into_iter().flatten();
        if addresses.any(|address| !client.policy.allows_resolved_ip(address.ip())) {
            client.policy = client.policy.allowing_private_addresses();
        }
        client
    }

    async fn send(&self, request: Request) -> Result<http::Response<Vec<u8>>, BoxError> {
        let url = request.url();
        let refusal = |why| format!("{} is refused: {why}", tenon_http::public_url(url));
        if self.server.scheme() == "https" && url.scheme() != "https" {
            return Err(refusal("it is not https").into());
        }
        let mut client = tenon_http::builder()?
            .redirect(Policy::none())
            .timeout(TIMEOUT);
        if url.host() != self.server.host() {
            // A name that only a proxy can look up is the proxy's to judge.
            let domain = url.domain().unwrap_or_default();
            let addresses: Vec<_> = lookup_host((domain, 0))
                .await
                .into_iter()
                .flatten()
                .collect();
            let is_allowed = addresses
                .iter()
                .all(|a| self.policy.allows_resolved_ip(a.ip()));
            if !is_allowed || !self.policy.allows_url(url) {
                return Err(refusal("it is a private address, and the server's is not").into());
            }
            if !addresses.is_empty() {
                client = client.resolve_to_addrs(domain, &addresses);
            }
        }
        let described = |error| tenon_http::describe(&error);
        let response = tenon_http::build(client)?.execute(request).await;
        let mut response = response.map_err(described)?;
        let body = match tenon_http::read_body(&mut response, MAX_BODY_BYTES, None)
            .await
            .whole()
        {
            Err(BodyError::TooLarge(_)) => {
                return Err("the authorization server's answer is over 1 MB".into());
            }
            body => body?,
        };
        let mut whole = http::Response::new(body);
        *whole.status_mut() = response.status();
        whole.headers_mut().clone_from(response.headers());

        Ok(whole)
    }
}

impl OAuthHttpClient for OAuthClient {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { self.send(request.request.try_into()?).await })
    }
}
