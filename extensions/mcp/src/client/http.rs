//! Streamable HTTP, over Tenon's client.

use std::collections::HashMap;

use rmcp::transport::{
    StreamableHttpClientTransport,
    streamable_http_client::{StreamableHttpClient, StreamableHttpClientTransportConfig},
};
use tenon_http::reqwest::{
    Client,
    header::{HeaderName, HeaderValue},
    redirect::Policy,
};

use crate::{Error, Server, oauth::endpoint};

const MOST_REDIRECTS: usize = 5;

pub(super) fn prepare(
    server: &Server,
) -> Result<(Client, StreamableHttpClientTransportConfig), Error> {
    let url = endpoint(server)?;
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
        if hop.url().origin() == origin && hop.previous().len() <= MOST_REDIRECTS {
            hop.follow()
        } else {
            hop.stop()
        }
    });
    let client = tenon_http::builder().and_then(|b| tenon_http::build(b.redirect(redirects)));
    let client = client.map_err(|error| Error::new(error.to_string()))?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    Ok((client, config.custom_headers(headers)))
}

pub(super) fn transport<C: StreamableHttpClient>(
    client: C,
    config: StreamableHttpClientTransportConfig,
) -> StreamableHttpClientTransport<C> {
    StreamableHttpClientTransport::with_client(client, config)
}
