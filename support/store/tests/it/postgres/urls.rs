//! Reading a URL, which needs no server.

use std::path::Path;

use tenon_store::PostgresUrl;

#[test]
fn a_url_is_shown_without_its_password() {
    for (url, shown) in [
        ("postgres://u:hunter%402@h/d", "postgres://u@h:5432/d"),
        (
            "postgresql://[::1]:7,b/d?password=hunter%402",
            "postgres://[::1]:7,b:5432/d",
        ),
        (
            "postgres://u:hunter%402@/d?host=/run/pg&schema=s",
            "postgres://u@[/run/pg]:5432/d?schema=s",
        ),
    ] {
        let url = PostgresUrl::parse(url).unwrap();
        assert_eq!((&*url.to_string(), &*format!("{url:?}")), (shown, shown));
        assert!(url.secrets().contains(&"hunter@2".to_owned()));
    }
}

#[test]
fn the_environment_gives_only_what_the_url_leaves_out() {
    let variable = |name: &str| (name == "PGPASSWORD").then(|| " spaced ".to_owned());
    let password = |url| {
        let url = PostgresUrl::parse_in(url, Path::new("."), variable).unwrap();
        url.secrets().last().cloned().unwrap()
    };
    assert_eq!(password("postgres://u@h/d"), " spaced ");
    assert_eq!(password("postgres://u:own@h/d"), "own");
}

#[test]
fn a_bad_url_is_explained_and_never_quoted() {
    for (url, cause) in [
        ("postgres://u:a@hunter2@h/d", "%40"),
        ("postgres://u:a/hunter2@h/d", "%2F"),
        ("postgres://u:hunter2/d", "port"),
        ("postgres:/u:hunter2@h/d", "must begin"),
        ("postgres://u:hunter2@/d", "no host"),
        ("postgres://h/d?password=a&hunter2", "unknown"),
        ("postgres://h/d?sslmod=require", "did you mean `sslmode`"),
        ("postgres://h/d?sslmode=hunter2", "verify-full"),
        ("postgres://h/d?sslmode=verify-full", "needs `sslrootcert`"),
        (
            "postgres://h/d?sslmode=require&sslrootcert=system",
            "needs `sslmode=verify-full`",
        ),
        ("postgres://h/d?schema=a'b", "`schema`"),
        ("postgres://h/d?pool_size=0", "from 1"),
    ] {
        let why = PostgresUrl::parse(url).unwrap_err().to_string();
        assert!(
            why.contains(cause) && !why.contains("hunter2"),
            "{url}: {why}"
        );
    }
}
