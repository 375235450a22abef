//! `sslmode`, against a server with a certificate of the test's own.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{assert_fails, cluster::Cluster, open};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

fn authority(mut params: CertificateParams) -> Authority {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key.
fn issue(name: &str, by: &Authority) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    (
        named(name).signed_by(&key, by).unwrap().pem(),
        key.serialize_pem(),
    )
}

fn serve(cluster: &mut Cluster, (certificate, key): (String, String), rule: &str) {
    cluster.put("server.crt", &certificate);
    cluster.put("server.key", &key);
    cluster.put("pg_hba.conf", &format!("local all all trust\n{rule}\n"));
    cluster.sql("ALTER SYSTEM SET ssl = on");
    cluster.restart();
}

fn file(content: &str) -> (tempfile::NamedTempFile, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let path = file.path().display().to_string();
    (file, path)
}

/// Whether the connection is encrypted, or a part of why there is none.
async fn expect(cluster: &Cluster, parameters: &str, expected: Result<bool, &str>) {
    let checked = open(&cluster.url(&format!("?{parameters}"))).check().await;
    match expected {
        Ok(expected) => assert_eq!(
            checked.map(|s| s.is_encrypted),
            Ok(expected),
            "{parameters}"
        ),
        Err(cause) => assert_fails(checked, cause),
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn each_sslmode_asks_of_the_server_what_it_does_in_libpq() {
    let mut cluster = Cluster::start();
    let own = authority(named("own"));
    let (_a, good) = file(&own.pem());
    let (_b, bad) = file(&authority(named("other")).pem());
    expect(&cluster, "sslmode=prefer", Ok(false)).await;
    expect(&cluster, "sslmode=require", Err("does not support TLS")).await;

    serve(
        &mut cluster,
        issue("db.example", &own),
        "host all all all scram-sha-256",
    );
    for (parameters, expected) in [
        (String::new(), Ok(true)),
        ("sslmode=disable".into(), Ok(false)),
        ("sslmode=allow".into(), Ok(false)),
        ("sslmode=require&channel_binding=require".into(), Ok(true)),
        (format!("sslmode=prefer&sslrootcert={bad}"), Ok(false)),
        (
            format!("sslmode=require&sslrootcert={bad}"),
            Err("UnknownIssuer"),
        ),
        (
            format!("sslmode=verify-ca&sslrootcert={bad}"),
            Err("UnknownIssuer"),
        ),
        (format!("sslmode=verify-ca&sslrootcert={good}"), Ok(true)),
        (
            format!("sslmode=verify-full&sslrootcert={good}"),
            Err("not valid for name"),
        ),
        (
            format!("sslmode=require&sslrootcert={good}.gone"),
            Err("cannot read"),
        ),
        ("sslrootcert=system".into(), Err("certificate")),
    ] {
        expect(&cluster, &parameters, expected).await;
    }

    serve(
        &mut cluster,
        issue("127.0.0.1", &own),
        "hostssl all all all scram-sha-256",
    );
    expect(
        &cluster,
        &format!("sslmode=verify-full&sslrootcert={good}"),
        Ok(true),
    )
    .await;
    expect(&cluster, "sslmode=allow", Ok(true)).await;
    expect(&cluster, "sslmode=disable", Err("pg_hba.conf")).await;

    cluster.put("root.crt", &own.pem());
    cluster.sql("ALTER SYSTEM SET ssl_ca_file = 'root.crt'");
    serve(
        &mut cluster,
        issue("127.0.0.1", &own),
        "hostssl all all all cert",
    );
    let (certificate, key) = issue("tenon", &own);
    let (_c, certificate) = file(&certificate);
    let (_d, key) = file(&key);
    expect(
        &cluster,
        &format!("sslcert={certificate}&sslkey={key}"),
        Ok(true),
    )
    .await;
    expect(&cluster, "sslmode=require", Err("client certificate")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: scripts/test-services"]
async fn a_self_signed_certificate_is_trusted_as_its_own_root_until_it_expires() {
    let mut cluster = Cluster::start();
    let (_a, other) = file(&authority(named("127.0.0.1")).pem());
    for (year, expected) in [(4000, Ok(true)), (2001, Err("expired"))] {
        let mut params = named("127.0.0.1");
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        let own = authority(params);
        let (_b, root) = file(&own.pem());
        let identity = (own.pem(), own.key().serialize_pem());
        serve(&mut cluster, identity, "hostssl all all all scram-sha-256");
        expect(
            &cluster,
            &format!("sslmode=verify-full&sslrootcert={root}"),
            expected,
        )
        .await;
        expect(
            &cluster,
            &format!("sslmode=verify-full&sslrootcert={other}"),
            Err("certificate"),
        )
        .await;
    }
}
