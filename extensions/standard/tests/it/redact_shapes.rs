//! Tokens are put together here, so that no scanner takes this file for a leak.

use serde_json::json;
use tenon_core::{Agent, RunOptions};
use tenon_standard::{Redact, Redactor};

use crate::support::{config_error, scripted};

pub fn noise(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.alphanumeric()).collect()
}

pub fn private_key() -> String {
    let lines = [64, 63, 62, 61, 11].map(noise).join("\n");
    format!("-----BEGIN RSA PRIVATE KEY-----\n{lines}=\n-----END RSA PRIVATE KEY-----")
}

/// Each token, with its kind.
pub fn tokens() -> Vec<(&'static str, String)> {
    let plain = [
        ("anthropic-key", "sk-ant-api03-", 95),
        ("api-key", "sk-", 48),
        ("api-key", "sk-proj-a_b-", 120),
        ("api-key", "sk-or-v1-", 64),
        ("github-token", "ghp_", 36),
        ("github-token", "github_pat_", 82),
        ("gitlab-token", "glpat-", 20),
        ("google-key", "AIza", 35),
        ("google-key", "GOCSPX-", 28),
        ("google-key", "ya29.", 90),
        ("slack-token", "xoxb-1234-5678-", 24),
        ("stripe-key", "sk_live_", 24),
        ("huggingface-token", "hf_", 34),
        ("groq-key", "gsk_", 52),
        ("xai-key", "xai-", 80),
        ("npm-token", "npm_", 36),
        ("pypi-token", "pypi-Ag", 150),
    ];
    let plain = plain.map(|(kind, prefix, length)| (kind, prefix.to_owned() + &noise(length)));
    let others = [
        ("aws-key", format!("AKIA{}", noise(16).to_uppercase())),
        (
            "jwt",
            format!("eyJ{}.eyJ{}.{}", noise(20), noise(50), noise(43)),
        ),
        ("private-key", private_key()),
    ];
    plain.into_iter().chain(others).collect()
}

/// Shortens each placeholder to `<KIND>`.
pub fn short(masked: &str) -> String {
    let placeholder = regex::Regex::new(r"\[REDACTED:([a-z-]+):[a-z]{6}\]").unwrap();
    placeholder.replace_all(masked, "<$1>").into_owned()
}

pub fn mask(agent: &Agent, text: &str) -> String {
    let run = agent.standalone(RunOptions::default());
    short(&run.host().service::<Redactor>().unwrap().mask(text, &run))
}

fn agent(redact: Redact) -> Agent {
    scripted([]).with(redact).build().unwrap()
}

#[tokio::test]
async fn each_well_known_token_is_replaced_whatever_surrounds_it() {
    let agent = agent(Redact::default());
    let places = [
        ("", ""),
        ("密钥是", "。请保密"),
        ("KEY=\"", "\"\n"),
        ("a\\n", "\\n"),
        ("k%3D", "&x"),
        ("\x1b[1;31m", "\x1b[m"),
    ];
    for (kind, token) in tokens() {
        for (before, after) in places {
            let masked = mask(&agent, &format!("{before}{token}{after}"));
            assert_eq!(masked, format!("{before}<{kind}>{after}"));
        }
    }
}

#[tokio::test]
async fn only_the_secret_part_of_a_url_or_a_setting_is_replaced() {
    let agent = agent(Redact::default());
    for (before, secret, after, kind) in [
        ("postgres://app:", "hunter2", "@db:5432/x", "url-password"),
        ("redis://:", "p@ss%2F:w0rd", "@[::1]", "url-password"),
        ("aws_secret_access_key = ", &noise(40), "\n", "aws-secret"),
        ("{\"SecretAccessKey\": \"", &noise(40), "\"}", "aws-secret"),
        (
            "https://hooks.slack.com/services/",
            &format!("T01/B02/{}", noise(24)),
            "",
            "slack-webhook",
        ),
    ] {
        let masked = mask(&agent, &format!("{before}{secret}{after}"));
        assert_eq!(masked, format!("{before}<{kind}>{after}"));
    }
}

#[tokio::test]
async fn a_private_key_is_found_in_json_in_search_results_and_cut_short() {
    let agent = agent(Redact::default());
    let key = private_key();
    let numbered = key.replace('\n', "\nkeys/my-key.pem:12:");
    let tiny = key.replace(&key[32..key.find("\n-----END").unwrap()], &noise(12));
    for text in [
        key.replace('\n', "\\n"),
        key.replace('\n', "\r\n  "),
        numbered,
        tiny,
    ] {
        assert_eq!(
            mask(&agent, &format!("{text}\n{}", noise(64))),
            format!("<private-key>\n{}", noise(64))
        );
    }
    assert_eq!(mask(&agent, &key[..180]), "<private-key>");
}

#[tokio::test]
async fn ordinary_code_and_hashes_are_left_alone() {
    let agent = agent(Redact::default().values(["ollama", "", "x1", "postgres"]));
    for text in [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 550e8400-e29b-41d4-a716-446655440000",
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "class=\"sk-fading-circle-container-wrapper\" task-0123456789abcdef0123456789abcdef",
        "hf_hub_download(npm_config_registry_mirror_address_override) highp_mat4x4 ASIA_PACIFIC",
        "if line == \"-----BEGIN PRIVATE KEY-----\" { until(\"-----END PRIVATE KEY-----\") }",
        "postgres://user:password@host mysql://u:${PASS}@h amqp://u:$PASS@h ftp://u:****@h",
        "http://localhost:8080/a@b ssh://git@host:22/x http://[::1]:80 http://a:80，写信给a@b.cn",
        "aws_secret_access_key = os.environ[\"AWS_SECRET_ACCESS_KEY\"] ollama run x1",
        &noise(100_000),
    ] {
        assert_eq!(mask(&agent, text), text);
    }
}

#[tokio::test]
async fn values_and_patterns_that_overlap_leave_nothing_between_them() {
    let redact = Redact::default().values(["abc-123", "123-def.*\n", "口令一二三"]);
    let agent = agent(redact.patterns([r"\bcorp-\d{4}\b", r"(?i)^pin: (?<secret>\d+)$"]));
    assert_eq!(
        mask(&agent, "xabc-123-def.*y 是口令一二三吗"),
        "x<key>y 是<key>吗"
    );
    assert_eq!(
        mask(&agent, "用corp-1234登录 xcorp-1234"),
        "用<secret>登录 xcorp-1234"
    );
    assert_eq!(mask(&agent, "a\r\nPIN: 42\r\nb"), "a\r\nPIN: <secret>\r\nb");
}

#[tokio::test]
async fn its_table_adds_patterns_and_lets_kinds_through() {
    let table = json!({ "patterns": ["corp-[0-9a-f]{4}"], "except": ["url-password"] });
    let agent = scripted([]).with(Redact::default()).config("redact", table);
    assert_eq!(
        mask(&agent.build().unwrap(), "corp-12ab a://u:x1@h"),
        "<secret> a://u:x1@h"
    );
}

#[test]
fn a_wrong_setting_is_named_with_its_place() {
    for (table, expected) in [
        (
            json!({ "patterns": ["a", "(b"] }),
            "patterns.1: `(b` is not a usable regular expression: unclosed group",
        ),
        (
            json!({ "patterns": ["a*"] }),
            "patterns.0: `a*` matches even an empty text",
        ),
        (
            json!({ "except": ["jwts"] }),
            "except.0: there is no kind of token `jwts`",
        ),
    ] {
        let error = config_error(Redact::default(), table);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn debug_output_shows_no_value() {
    assert!(!format!("{:?}", Redact::default().values(["s3cret-value"])).contains("s3cret"));
}
