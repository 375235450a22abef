//! A PostgreSQL store.

use tenon_agent::{
    postgres::{PostgresStore, PostgresUrl},
    store::StoreError,
};

use super::{Finding, Status, system::try_write};

pub async fn store(url: PostgresUrl) -> Finding {
    let kept = format!("sessions are kept in {url}");
    let probe = async {
        let store = PostgresStore::open(url)?;
        let server = store.check().await?;
        try_write(&store).await.map(|()| server)
    };
    match probe.await {
        Ok(server) => {
            let tls = if server.is_encrypted {
                "with"
            } else {
                "without"
            };
            let message = format!("{kept} (PostgreSQL {}, {tls} TLS)", server.version);
            if server.is_encrypted || server.is_local {
                Status::Ok.finding("store", message)
            } else {
                Status::Warning
                    .finding("store", message)
                    .fix("turn on `ssl` in the server, and add sslmode=verify-full to the URL")
            }
        }
        Err(error @ StoreError::Unavailable(_)) => Status::Error
            .finding("store", error)
            .fix("start the server, or correct the host and port in `store`"),
        Err(error) => Status::Error
            .finding("store", error)
            .fix("correct the URL in `store`, or the database's set-up"),
    }
}
