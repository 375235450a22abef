//! The input is a host with or without a port and a path, and on a second line a rule's pattern.
#![no_main]

use http::{Method, Uri};
use tenon_kit::host::{HostPattern, rule, split_port};
use tenon_proxy::{Target, canonical_host, fuzzing::target_of};
use url::Url;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = &*String::from_utf8_lossy(input);
    let (address, pattern) = input.split_once('\n').unwrap_or((input, "*"));
    check_request(Method::CONNECT, address, address);
    check_request(Method::GET, &format!("http://{address}"), address);

    let (host, port) = split_port(address);
    let Some(target) = Target::new(host, port.unwrap_or(443)) else {
        return;
    };
    check_target(&target);
    // No spelling of a host slips past a rule.
    if let Ok(pattern) = HostPattern::parse(pattern) {
        assert_eq!(
            pattern.matches(host, port),
            pattern.matches(&target.host(), port)
        );
    }
});

/// The proxy goes where a browser would.
fn check_request(method: Method, uri: &str, address: &str) {
    let Ok(uri) = uri.parse::<Uri>() else { return };
    let Some(target) = target_of(&method, &uri) else {
        return;
    };
    check_target(&target);
    let authority = uri.authority().unwrap().as_str();
    let port = authority
        .rsplit(['@', ']'])
        .next()
        .unwrap()
        .rsplit_once(':');
    assert_eq!(
        port.map_or(Ok(80), |(_, port)| port.parse()),
        Ok(target.port())
    );
    if let Ok(url) = Url::parse(&format!("http://{address}"))
        && address.starts_with(authority)
    {
        assert_eq!(canonical_host(url.host_str().unwrap()), Some(target.host()));
    }
}

/// It has one spelling, and the rule that is offered for it covers it.
fn check_target(target: &Target) {
    let host = target.host();
    assert_eq!(canonical_host(&host).as_ref(), Some(&host));
    let offered = rule(&target.to_string()).unwrap();
    let pattern = HostPattern::parse(&offered["host(".len()..offered.len() - 1]).unwrap();
    assert!(pattern.matches(&host, Some(target.port())), "{offered}");
    assert!(host == "other.example" || !pattern.matches_some_port("other.example"));
}
