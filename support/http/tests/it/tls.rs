use std::{env, process::Command, sync::Arc};

use super::*;

/// Serves one TLS connection with a new certificate for `name`. Returns the URL and the certificate.
fn tls_server(name: &str) -> (String, String) {
    let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = issued.signing_key.serialize_der().try_into().unwrap();
    #[allow(deprecated)]
    let config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key)
        .unwrap();
    let (address, _) = accept(|stream| {
        let connection = rustls::ServerConnection::new(Arc::new(config)).unwrap();
        answer(rustls::StreamOwned::new(connection, stream), OK)
    });
    (format!("https://{address}/"), issued.cert.pem())
}

/// Certificates are found through the environment, so each case runs this test again in a child.
#[tokio::test]
async fn certificates_come_from_the_environment_and_only_tls_needs_them() {
    if let Ok(url) = env::var("FETCH") {
        match tenon_http::client().unwrap().get(url).send().await {
            Ok(reply) => println!("fetched: {}", reply.status()),
            Err(error) => println!("{}", tenon_http::describe(&error)),
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("trusted.pem");
    let expect = |url: &str, variable: &str, trusted: &str, expected: &str| {
        std::fs::write(&file, trusted).unwrap();
        let path = if variable == "SSL_CERT_DIR" {
            folder.path()
        } else {
            &file
        };
        let output = Command::new(env::current_exe().unwrap())
            .args(["certificates_come_from_the_environment", "--nocapture"])
            .env_clear()
            .env("FETCH", url)
            .env(variable, path)
            .output()
            .unwrap();
        let output = String::from_utf8(output.stdout).unwrap();
        assert!(output.contains(expected), "{output}");
    };

    for variable in ["SSL_CERT_FILE", "SSL_CERT_DIR"] {
        let (url, certificate) = tls_server("127.0.0.1");
        expect(&url, variable, &certificate, "fetched: 200");
    }
    let (url, other) = tls_server("other.invalid");
    expect(&url, "SSL_CERT_FILE", &other, "not valid for name");
    expect(
        &tls_server("127.0.0.1").0,
        "SSL_CERT_FILE",
        &other,
        "invalid peer certificate",
    );
    expect(
        &tls_server("127.0.0.1").0,
        "SSL_CERT_FILE",
        "",
        "install the system's CA certificates",
    );
    expect(
        &format!("http://{}/", server(OK).0),
        "SSL_CERT_FILE",
        "",
        "fetched: 200",
    );
}
