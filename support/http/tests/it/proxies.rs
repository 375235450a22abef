use super::*;

#[tokio::test]
async fn each_spelling_of_a_proxy_variable_is_honoured() {
    for name in ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"] {
        let (proxy, seen) = server(OK);
        let client = client(&[(name, &format!("me:pw@{proxy}")), ("HTTP_PROXY", "")]).unwrap();
        client.get("http://model.invalid/v1").send().await.unwrap();
        let head = seen.join().unwrap();
        assert!(head.starts_with("get http://model.invalid/v1 "), "{head}");
        assert!(head.contains("proxy-authorization: basic"), "{head}");
        assert!(head.contains("user-agent: tenon/"), "{head}");
    }
}

#[tokio::test]
async fn https_is_tunnelled_and_a_refusal_names_the_proxy_but_not_its_password() {
    let (proxy, seen) = server("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    let client = client(&[("https_proxy", &format!("http://me:hunter2@{proxy}"))]).unwrap();
    let error = client
        .get("https://model.invalid/")
        .send()
        .await
        .unwrap_err();
    assert!(
        seen.join()
            .unwrap()
            .starts_with("connect model.invalid:443 ")
    );
    let line = tenon_http::describe(&error);
    assert!(
        line.contains("through the proxy") && !line.contains("hunter2"),
        "{line}"
    );
    assert!(tenon_http::is_permanent(&error));
}

#[tokio::test]
async fn a_socks_proxy_is_given_the_host_name() {
    let (proxy, seen) = accept(|mut stream| {
        stream.read_exact(&mut [0; 3]).unwrap();
        stream.write_all(&[5, 0]).unwrap();
        let mut request = [0; 20];
        stream.read_exact(&mut request).unwrap();
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        answer(stream, OK);
        request
    });
    let client = client(&[("ALL_PROXY", &format!("socks://{proxy}"))]).unwrap();
    client.get("http://model.invalid/").send().await.unwrap();
    assert_eq!(&seen.join().unwrap()[5..18], b"model.invalid");
}

#[tokio::test]
async fn exempt_hosts_and_loopback_are_reached_directly() {
    let proxy = closed_port().to_string();
    for (host, exempt) in [
        ("127.0.0.1", ""),
        ("a.model.invalid", "x, *.model.invalid"),
        ("model.invalid", "*"),
    ] {
        let (address, _) = server(OK);
        let builder = tenon_http::builder_with(|name| match name {
            "HTTP_PROXY" => Some(proxy.clone()),
            "no_proxy" => Some(exempt.to_owned()),
            _ => None,
        });
        let client = builder.unwrap().resolve(host, address).build().unwrap();
        let reply = client
            .get(format!("http://{host}:{}/", address.port()))
            .send()
            .await;
        assert_eq!(reply.unwrap().text().await.unwrap(), "ok");
    }
}

#[test]
fn a_malformed_proxy_is_an_error_that_names_only_the_variable() {
    for value in [
        "ftp://me:hunter2@host",
        "http://me:hunter2@host:port",
        "http://",
    ] {
        let error = client(&[("https_proxy", value)]).unwrap_err().to_string();
        assert!(
            error.starts_with("https_proxy is not") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
