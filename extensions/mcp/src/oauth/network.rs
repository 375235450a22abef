//! OAuth's requests go where the server says, so a public one cannot point into a private network.

use std::time::Duration;

use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use tenon_core::BoxError;
use tenon_http::reqwest::{Request, redirect::Policy};
use tokio::net::lookup_host;
use url::Url;

const LIMIT: Duration = Duration::from_secs(30);
const LARGEST: usize = 1 << 20;

pub(super) struct Network {
    server: Url,
    policy: OAuthAddressPolicy,
}

impl Network {
    pub async fn around(server: &Url) -> Self {
        let mut policy = OAuthAddressPolicy::new(server);
        // A company's own server has its authorization server beside it.
        let addresses = lookup_host((server.domain().unwrap_or_default(), 0)).await;
        if addresses
            .into_iter()
            .flatten()
            .any(|own| !policy.allows_resolved_ip(own.ip()))
        {
            policy = policy.allowing_private_addresses();
        }
        let server = server.clone();
        Self { server, policy }
    }

    async fn send(&self, request: Request) -> Result<http::Response<Vec<u8>>, BoxError> {
        let url = request.url();
        let refusal = |why| format!("{} is refused: {why}", tenon_http::public_url(url));
        if self.server.scheme() == "https" && url.scheme() != "https" {
            return Err(refusal("it is not https").into());
        }
        let mut client = tenon_http::builder()?
            .redirect(Policy::none())
            .timeout(LIMIT);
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
        let mut whole = http::Response::new(Vec::new());
        *whole.status_mut() = response.status();
        whole.headers_mut().clone_from(response.headers());
        while let Some(chunk) = response.chunk().await.map_err(described)? {
            whole.body_mut().extend_from_slice(&chunk);
            if whole.body().len() > LARGEST {
                return Err("the authorization server's answer is over 1 MB".into());
            }
        }
        Ok(whole)
    }
}

impl OAuthHttpClient for Network {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { self.send(request.request.try_into()?).await })
    }
}
