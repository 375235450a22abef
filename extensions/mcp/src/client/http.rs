//! Streamable HTTP, over Tenon's client.

use std::{collections::HashMap, sync::Arc};

use rmcp::transport::{AuthClient, streamable_http_client::StreamableHttpClientTransportConfig};
use tenon_http::reqwest::{
    header::{HeaderName, HeaderValue},
    redirect::Policy,
};

use super::transport::Http;
use crate::{Error, Server, oauth, remote::ServerContext};

const MAX_REDIRECTS: usize = 5;

pub(super) async fn transport(
    server: &Server,
    context: &Arc<ServerContext>,
) -> Result<Http, Error> {
    let url = oauth::endpoint(server)?;
    let mut headers = HashMap::new();
    for (name, value) in &server.headers {
        let wrong = |why| Error::new(format!("the header `{name}` {why}"));
        let key = HeaderName::try_from(name).map_err(|_| wrong("has a name that HTTP forbids"))?;
        let value = HeaderValue::try_from(value.trim());
        let mut value = value.map_err(|_| wrong("has a line break or a control character"))?;
        value.set_sensitive(true);
        headers.insert(key, value);
    }
    // The headers are for this server alone.
    let origin = url.origin();
    let redirects = Policy::custom(move |hop| {
        if hop.url().origin() == origin && hop.previous().len() <= MAX_REDIRECTS {
            hop.follow()
        } else {
            hop.stop()
        }
    });
    let client = tenon_http::builder().and_then(|b| tenon_http::build(b.redirect(redirects)));
    let client = client.map_err(|error| Error::new(error.to_string()))?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    let client = AuthClient::new(client, oauth::token_source(server, context).await?);
    Ok(Http::with_client(client, config.custom_headers(headers)))
}
