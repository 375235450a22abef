use super::*;

#[tokio::test]
async fn a_refused_connection_is_one_line_without_credentials() {
    let address = closed_port();
    let url = format!("http://me:hunter2@{address}/v1?key=hunter2#hunter2");
    let error = client(&[]).unwrap().get(url).send().await.unwrap_err();
    let line = tenon_http::describe(&error);
    assert!(
        line.starts_with(&format!("cannot connect to http://{address}/v1: ")),
        "{line}"
    );
    assert!(
        line.contains("refused") && !line.contains("hunter2"),
        "{line}"
    );
    assert!(!tenon_http::is_permanent(&error));
}

#[tokio::test]
async fn a_body_cut_short_is_a_broken_connection() {
    let (address, _) = server("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nok");
    let reply = client(&[])
        .unwrap()
        .get(format!("http://{address}/"))
        .send()
        .await
        .unwrap();
    let error = reply.bytes().await.unwrap_err();
    assert!(tenon_http::describe(&error).contains("broke: "));
    assert!(!tenon_http::is_permanent(&error));
}

#[tokio::test]
async fn https_to_a_plain_server_suggests_http() {
    let (address, _stream) = accept(|mut stream| {
        stream.write_all(OK.as_bytes()).unwrap();
        stream
    });
    let error = client(&[])
        .unwrap()
        .get(format!("https://{address}/"))
        .send()
        .await
        .unwrap_err();
    assert!(
        tenon_http::describe(&error).ends_with("use http://"),
        "{error:?}"
    );
    assert!(tenon_http::is_permanent(&error));
}
