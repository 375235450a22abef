//! Well-known kinds of token. Each has a prefix of its own: bare hashes and ids are never taken.

pub(super) struct Shape {
    pub kind: &'static str,
    /// Every match begins with one of these.
    pub prefixes: &'static [&'static str],
    pub pattern: &'static str,
    /// Whether a match is only what documentation writes in a secret's place.
    pub is_example: fn(&str) -> bool,
    /// Its prefix is not met inside words or base64, so it may stand anywhere.
    is_distinct: bool,
}

const fn shape(
    kind: &'static str,
    prefixes: &'static [&'static str],
    pattern: &'static str,
) -> Shape {
    Shape {
        kind,
        prefixes,
        pattern,
        is_example: |_| false,
        is_distinct: false,
    }
}

impl Shape {
    const fn anywhere(mut self) -> Self {
        self.is_distinct = true;
        self
    }

    pub(super) fn may_follow(&self, before: &[u8]) -> bool {
        self.is_distinct || is_between_words(before)
    }
}

/// An escape such as `\n` or `%3D`, or a terminal's colour code, is no part of a word.
fn is_between_words(before: &[u8]) -> bool {
    match before {
        [] | [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., last] if !last.is_ascii_alphanumeric() => true,
        [.., b'%', high, low] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        [code @ .., b'm' | b'K'] => {
            let is_number = |byte: &&u8| byte.is_ascii_digit() || **byte == b';';
            let numbers = code.iter().rev().take(12).take_while(is_number).count();
            code[..code.len() - numbers].ends_with(b"\x1b[")
        }
        _ => false,
    }
}

fn is_example_password(password: &str) -> bool {
    const WORDS: [&str; 6] = ["pass", "passwd", "password", "pwd", "pw", "%s"];
    let is_name = |name: &str| name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_');
    WORDS.iter().any(|word| password.eq_ignore_ascii_case(word))
        || password.strip_prefix('$').is_some_and(is_name)
        || password.starts_with("$(")
        || password.starts_with("%(")
        || password.bytes().all(|byte| b"*xX.".contains(&byte))
}

/// A header alone is code that mentions keys. Between the lines of a real key there may be quotes,
/// `\n`, line numbers and file names; and its end may have been cut off.
const PRIVATE_KEY: &str = r"(?x-u)
    -----BEGIN\x20 [A-Z0-9\x20]{0,20} PRIVATE\x20KEY (?:\x20BLOCK)? -----
    (?:
        (?: (?:-{0,2}[\s!-,.-~]){0,160} [A-Za-z0-9+/]{40,} )+
        (?: (?:-{0,2}[\s!-,.-~]){0,240} -----END [A-Z0-9\x20]{0,40} -----
          | (?:\s|\\[nr]){1,80} [A-Za-z0-9+/=]+
        )?
      | (?:\s|\\[nr]){0,80} [A-Za-z0-9+/]{8} (?:[A-Za-z0-9+/=\s]|\\[nr])*
        -----END [A-Z0-9\x20]{0,40} -----
    )";

pub(super) static ALL: &[Shape] = &[
    shape("anthropic-key", &["sk-ant-"], r"(?-u)sk-ant-[\w-]{20,}"),
    // OpenAI's, and those of the many providers that copy its prefix. A name in kebab case has no
    // long run of letters and digits.
    shape(
        "api-key",
        &["sk-"],
        r"(?-u)sk-(?:(?:proj|svcacct|admin)-[\w-]{20}|(?:[[:alnum:]]{1,12}[-_]){0,3}[[:alnum:]]{20})[\w-]*",
    ),
    shape(
        "github-token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?-u)(?:gh[pousr]_[[:alnum:]]{30}|github_pat_[[:alnum:]]{20})\w*",
    )
    .anywhere(),
    shape(
        "gitlab-token",
        &["glpat-"],
        r"(?-u)glpat-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
    ),
    shape("aws-key", &["AKIA", "ASIA"], r"(?-u)A[KS]IA[A-Z0-9]{16}\b"),
    shape(
        "aws-secret",
        &[
            "secret_access_key",
            "SECRET_ACCESS_KEY",
            "SecretAccessKey",
            "secretAccessKey",
            "aws_session_token",
            "AWS_SESSION_TOKEN",
        ],
        r#"(?-u)[A-Za-z_]{15,17}[\\"']{0,2}[ \t]*[=: ][ \t]*[\\"']{0,2}(?<secret>[A-Za-z0-9+/]{40,}=*)"#,
    ),
    shape(
        "google-key",
        &["AIza", "GOCSPX-", "ya29."],
        r"(?-u)AIza[\w-]{35,}|GOCSPX-[\w-]{28,}|ya29\.(?:[a-z]\.)?[\w-]{30,}",
    ),
    shape(
        "slack-token",
        &["xox", "xapp-"],
        r"(?-u)(?:xox[abeprs]|xapp)-\d[[:alnum:]-]{10,}",
    ),
    shape(
        "slack-webhook",
        &["hooks.slack.com/"],
        r"(?-u)hooks\.slack\.com/services/(?<secret>T\w+/B\w+/\w{20,})",
    ),
    shape(
        "stripe-key",
        &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"],
        r"(?-u)(?:[sr]k_(?:live|test)|whsec)_[[:alnum:]]{20,}",
    ),
    shape("huggingface-token", &["hf_"], r"hf_[[:alnum:]]{34,}"),
    shape("groq-key", &["gsk_"], r"gsk_[[:alnum:]]{48,}"),
    shape("xai-key", &["xai-"], r"xai-[[:alnum:]]{60,}"),
    shape("npm-token", &["npm_"], r"npm_[[:alnum:]]{36,}"),
    shape("pypi-token", &["pypi-Ag"], r"(?-u)pypi-Ag[\w-]{50,}"),
    shape(
        "jwt",
        &["eyJ"],
        r"(?-u)eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    ),
    shape("private-key", &["-----BEGIN "], PRIVATE_KEY).anywhere(),
    // No brackets or braces: those are templates, IPv6 addresses and placeholders.
    Shape {
        is_example: is_example_password,
        ..shape(
            "url-password",
            &["://"],
            r"(?-u)://[\w.~%+@-]*:(?<secret>[\w.~%!$&()*+,;=:@^-]+)@[\w\[$]",
        )
        .anywhere()
    },
];
