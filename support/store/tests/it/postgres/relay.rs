//! A network between a store and its server that goes wrong once, at a chosen statement.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::Notify,
};

use super::cluster::Cluster;

/// The statement that has this among its parameters is the chosen one.
pub const MARK: &str = "the-marked-one";

#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// It is committed, and the connection breaks instead of bringing the answer.
    LostAnswer,
    /// It is committed, and the answer waits for `go_on`, as it would for a paused node.
    LateAnswer,
    /// It is run, but the message that would commit it waits for `go_on`.
    OpenTransaction,
}

#[derive(Default)]
pub struct Relay {
    next: Mutex<Option<Mishap>>,
    pub happened: Notify,
    pub go_on: Notify,
}

impl Relay {
    /// Also gives the URL that leads through it.
    pub async fn to(cluster: &Cluster, parameters: &str) -> (Arc<Self>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let own = listener.local_addr().unwrap().port();
        let port = cluster.port;
        let url = cluster
            .url(parameters)
            .replace(&format!(":{port}/"), &format!(":{own}/"));
        let relay = Arc::new(Self::default());
        let shared = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().carry(client, port));
            }
        });
        (relay, url)
    }

    pub fn plan(&self, mishap: Mishap) {
        *self.next.lock() = Some(mishap);
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream, port: u16) -> std::io::Result<()> {
        const SYNC: &[u8] = b"S\0\0\0\x04";
        const READY: &[u8] = b"Z\0\0\0\x05I";
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        loop {
            let mut up = Vec::with_capacity(1 << 16);
            let mut down = Vec::with_capacity(1 << 16);
            let read = tokio::select! {
                read = client.read_buf(&mut up) => read?,
                read = server.read_buf(&mut down) => read?,
            };
            if read == 0 {
                return Ok(());
            }
            let is_marked = up.windows(MARK.len()).any(|part| part == MARK.as_bytes());
            let mishap = self.next.lock().take_if(|_| is_marked);
            match mishap {
                None => server.write_all(&up).await?,
                Some(Mishap::OpenTransaction) => {
                    server.write_all(up.strip_suffix(SYNC).unwrap()).await?;
                    self.happened.notify_one();
                    self.go_on.notified().await;
                    server.write_all(SYNC).await?;
                }
                Some(mishap) => {
                    server.write_all(&up).await?;
                    while !down.ends_with(READY) {
                        assert_ne!(server.read_buf(&mut down).await?, 0);
                    }
                    self.happened.notify_one();
                    if mishap == Mishap::LostAnswer {
                        return Ok(());
                    }
                    self.go_on.notified().await;
                }
            }
            client.write_all(&down).await?;
        }
    }
}
