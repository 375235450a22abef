//! `tenon token`.

use serde_json::json;
use tenon_agent::serving::{ADMIN, Refusal};
use tenon_server::{Account, Logins};

use super::serve::USUAL_ADDRESS;
use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch,
    terminal::{self, table},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a user's token, and print it. Only its hash is kept
    #[command(alias = "add", alias = "new")]
    Create {
        /// The user
        name: String,
        /// A role, for hooks and `[ext.server.grants]`; may be repeated
        #[arg(long = "role", value_name = "ROLE")]
        roles: Vec<String>,
        /// Give the role `admin`, which may do everything
        #[arg(long)]
        admin: bool,
        /// End the token that the user has, if there is one
        #[arg(long)]
        replace: bool,
    },
    /// List the users who have a token
    List,
    /// End a user's token and logins. Their sessions stay
    #[command(alias = "remove")]
    Revoke {
        /// The user
        name: String,
    },
    /// Print a link that logs a browser in, once and within an hour
    Link {
        /// The user
        #[arg(default_value = ADMIN)]
        name: String,
        /// The server's address, if it is neither the usual one nor `ext.server.public_url`
        #[arg(long)]
        url: Option<String>,
    },
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        if refusal.kind().is_callers_fault() {
            Self::usage(refusal)
        } else {
            Self::failed(refusal)
        }
    }
}

pub fn link(url: &str, code: &str) -> String {
    format!("{}/login?code={code}", url.trim_end_matches('/'))
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    let config = launch::setup(common)?.skip_changed().read()?;
    let logins = Logins::new(config.store()?);
    let (json, text) = match command {
        Command::Create {
            name,
            mut roles,
            admin,
            replace,
        } => {
            roles.extend(admin.then(|| ADMIN.to_owned()));
            let token = logins.create(&name, roles, replace).await?;
            (json!({ "name": name, "token": token }), token)
        }
        Command::List => return list(common, &logins.accounts().await?),
        Command::Revoke { name } => {
            logins.revoke(&name).await?;
            (
                json!({ "name": name, "revoked": true }),
                format!("Revoked the token of {name}."),
            )
        }
        Command::Link { name, url } => {
            let public = config.get(&["ext", "server", "public_url"]);
            let url = url.or_else(|| Some(public?.as_str()?.to_owned()));
            let url = url.unwrap_or(format!("http://{USUAL_ADDRESS}"));
            let login = link(&url, &logins.code(&name).await?);
            (json!({ "name": name, "login": login }), login)
        }
    };
    common.print(&json, &text)?;
    Ok(Exit::Done)
}

fn list(common: &Common, accounts: &[Account]) -> Result<Exit, Failure> {
    let row = |it: &Account| {
        vec![
            it.name.clone(),
            it.roles.join(", "),
            table::local_time(it.created),
        ]
    };
    match accounts {
        _ if common.json => terminal::print_json(&accounts)?,
        [] => terminal::note("Nobody has a token yet: make one with `tenon token create NAME`."),
        _ => table::print_table(
            &["USER", "ROLES", "CREATED"],
            &accounts.iter().map(row).collect::<Vec<_>>(),
        )?,
    }
    Ok(Exit::Done)
}
