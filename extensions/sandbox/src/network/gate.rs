//! The question about the `hosts` of a command.

use std::net::{IpAddr, Ipv4Addr};

use tenon_core::{
    BoxError, Hook, Installer, Run,
    point::{Question, ToolGate, Verdict},
};
use tenon_kit::{
    host::{HostPattern, rule, split_port},
    point::{HostVerdict, MayConnect},
};
use tenon_proxy::{canonical_host, is_public};
use tenon_text::one_line;

use super::rules::TOOL;

/// More than a person can judge in one question.
const MAX_HOSTS: usize = 20;

/// The hosts that a call names, each once and in its one spelling, as `HOST` or `HOST:PORT`.
pub(crate) fn hosts(given: &[String]) -> Result<Vec<String>, String> {
    if given.len() > MAX_HOSTS {
        return Err(format!("a command can ask for at most {MAX_HOSTS} hosts"));
    }
    let mut hosts = Vec::new();
    for text in given {
        let host = read_host(text).ok_or_else(|| {
            let text = one_line(text, 100);
            format!("`{text}` in `hosts` is not one host, such as example.com or localhost:5432")
        })?;
        if !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// Models often give a URL.
fn read_host(text: &str) -> Option<String> {
    let text = text.trim();
    let authority = match text.split_once("://") {
        Some((_, rest)) => rest.split(['/', '?', '#']).next()?,
        None => text,
    };
    let (host, port) = split_port(authority);
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    Some(canonical_host(host)? + &port)
}

/// How the list of hosts stands to one that a command asks for.
pub(super) enum Standing {
    Allowed,
    Unlisted {
        is_private: bool,
    },
    /// A rule says to ask each time.
    AlwaysAsked,
    Denied(String),
}

pub(super) async fn standing(run: &Run, entry: &str) -> Result<Standing, BoxError> {
    let (host, port) = split_port(entry);
    let address: Option<IpAddr> = match host {
        "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
        _ => host.parse().ok(),
    };
    let mut event = MayConnect::new(host, port).by(TOOL);
    event.address = address;
    let outcome = run.dispatch(&mut event).await?;
    let is_private = address.is_some_and(|address| !is_public(address));
    Ok(match outcome.verdict {
        HostVerdict::Allow if !is_private || outcome.address_allowed => Standing::Allowed,
        HostVerdict::Allow | HostVerdict::Unlisted => Standing::Unlisted { is_private },
        HostVerdict::Ask => Standing::AlwaysAsked,
        HostVerdict::Deny => Standing::Denied(outcome.reason.unwrap_or_default()),
    })
}

/// A gate rather than the tool's own request, which an allow rule for the command would answer.
pub(crate) fn install(ext: &mut Installer) {
    ext.define::<MayConnect>();
    let gate = Hook::new().ignores_origins();
    ext.on_with(gate, async |call: &ToolGate, run: Run| {
        if call.name != TOOL || call.effects.hosts.is_empty() {
            return Ok(Verdict::Pass);
        }
        judge(call, &run).await
    });
}

async fn judge(call: &ToolGate, run: &Run) -> Result<Verdict, BoxError> {
    let mut new_hosts = Vec::new();
    let mut is_for_admins = false;
    let mut can_be_saved = true;
    for host in &call.effects.hosts {
        match standing(run, host).await? {
            Standing::Allowed => continue,
            Standing::Denied(why) => return Ok(Verdict::deny(format!("{host} is denied: {why}"))),
            Standing::Unlisted { is_private } => is_for_admins |= is_private,
            Standing::AlwaysAsked => {
                is_for_admins = true;
                can_be_saved = false;
            }
        }
        new_hosts.push(host.as_str());
    }
    if new_hosts.is_empty() {
        return Ok(Verdict::Pass);
    }
    let what = match call.args["background"].as_bool() {
        Some(true) => "job",
        _ => "command",
    };
    let hosts = new_hosts.join(", ");
    let mut reason = format!("it would let this {what} reach {hosts}");
    let is_local = |host: &&str| HostPattern::parse(host).is_ok_and(|it| it.names_loopback());
    if new_hosts.iter().any(is_local) {
        reason += " (while it runs, the whole session can use a service of this machine)";
    }
    let mut question = Question::new(reason);
    if !is_for_admins {
        question = question.user_may_answer();
    }
    if can_be_saved {
        let rules = new_hosts.into_iter().filter_map(rule);
        question = rules.fold(question, Question::always);
    }
    Ok(question.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_asked_for_in_one_spelling_and_once() {
        let given = " Example.TEST. https://example.test/a?b 0x7f.1:80 ::1 [::1]:81 例.test";
        let given: Vec<_> = given.split(' ').skip(1).map(String::from).collect();
        let expected = "example.test 127.0.0.1:80 [::1] [::1]:81 xn--fsq.test";
        assert_eq!(hosts(&given).unwrap().join(" "), expected);
    }

    #[test]
    fn a_pattern_or_a_login_is_no_host() {
        for wrong in [
            "*",
            "*.test",
            "10.0.0.0/8",
            "",
            "a:99999",
            "http://a@b/",
            "a, b",
        ] {
            assert!(hosts(&[wrong.into()]).is_err(), "{wrong}");
        }
    }
}
