//! The store, confinement and the shell.

use std::{process::Stdio, time::Duration};

use tenon_agent::{
    BoxError, Store,
    process::Support,
    sandbox::Isolation,
    setup::{Config, Setup},
    store::StoreError,
};

use super::{Finding, Status};

const TIMEOUT: Duration = Duration::from_secs(30);

pub async fn store(config: &Config, setup: &Setup) -> Finding {
    match config.store_place() {
        #[cfg(feature = "postgres")]
        Ok(tenon_agent::setup::StorePlace::Postgres(url)) => {
            return super::postgres::store(*url).await;
        }
        Err(error) => return Status::Error.finding("store", error).fix("correct `store`"),
        Ok(_) => {}
    }
    let data = &setup.folders().data;
    let probe = async {
        let store = config.store()?;
        try_write(&*store).await?;
        Ok::<_, BoxError>(())
    };
    let place = match config.get(&["store"]) {
        Some(_) => "where the config's `store` says".to_owned(),
        None => format!("in {}", data.display()),
    };
    let tried = tokio::time::timeout(TIMEOUT, probe).await;
    match tried.unwrap_or_else(|_| Err(format!("no answer in {TIMEOUT:?}").into())) {
        Ok(()) => Status::Ok.finding("store", format!("sessions are kept {place}")),
        Err(error) => Status::Error.finding("store", error).fix(
            "make it and its folder yours to write, or move a damaged file away, or set `store` to another place",
        ),
    }
}

/// Deleting a session that does not exist is a write that changes nothing.
pub async fn try_write(store: &dyn Store) -> Result<(), StoreError> {
    let unused = format!("doctor-{}", chrono::Utc::now().timestamp_micros());
    store.delete(&unused).await
}

/// A failure is only a warning here: an extension that needs confinement reports its own error.
pub fn confinement() -> Finding {
    let support = Support::detect();
    match support.check() {
        Ok(()) => {
            let more = if support.mount_namespaces { ", mount namespaces" } else { "" };
            Status::Ok.finding("confinement", format!("Landlock {}, seccomp{more}", support.landlock))
        }
        Err(error) => Status::Warning.finding("confinement", error).fix(
            "scripts still work; a process starts only with `unconfined = true` under its [ext.NAME] in your own config",
        ),
    }
}

pub fn sandbox(config: &Config) -> Finding {
    let setting = config.get(&["ext", "sandbox", "bash"]);
    if !config.is_on("sandbox") || setting == Some(&false.into()) {
        return Status::Ok.finding("sandbox", "`bash` is not confined, as the config says");
    }
    let lacking = match Isolation::with(Support::detect()) {
        Isolation::Full => {
            return Status::Ok.finding("sandbox", "`bash` is confined, and need not ask");
        }
        Isolation::Partial(why) => format!("`bash` is confined only in part, and asks: {why}"),
        Isolation::None(why) if setting.is_some() => {
            format!("`bash` runs nothing, since `bash = true` and {why}")
        }
        Isolation::None(why) => format!("`bash` is not confined, and asks: {why}"),
    };
    Status::Warning
        .finding("sandbox", lacking)
        .fix(Isolation::remedy())
}

pub async fn shell() -> Finding {
    let mut bash = tokio::process::Command::new("bash");
    bash.args(["--norc", "-c", r#"printf %s "$BASH_VERSION""#]);
    let ran = bash.stdin(Stdio::null()).kill_on_drop(true).output();
    let why = match tokio::time::timeout(TIMEOUT, ran).await {
        Ok(Ok(ran)) if ran.status.success() && !ran.stdout.is_empty() => {
            return Status::Ok.finding(
                "shell",
                format!("bash {}", String::from_utf8_lossy(&ran.stdout)),
            );
        }
        Ok(Ok(ran)) => format!(
            "`bash` does not work ({}): {}",
            ran.status,
            String::from_utf8_lossy(&ran.stderr)
        ),
        Ok(Err(error)) => format!("cannot run `bash`: {error}"),
        Err(_) => format!("`bash` did not end in {TIMEOUT:?}"),
    };
    Status::Error
        .finding("shell", why)
        .fix("install bash, and have its folder in PATH: the `bash` tool needs it")
}
