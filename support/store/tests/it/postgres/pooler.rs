//! Behind PgBouncer.

use std::{
    fs::{self, Permissions},
    net::{TcpListener, TcpStream},
    os::unix::fs::{MetadataExt, PermissionsExt},
    process::{Child, Command},
    time::Duration,
};

use tenon_core::{Store, testing::check_store};

use super::{
    assert_fails,
    cluster::{Cluster, PASSWORD},
    open,
};

/// On loopback. Dropping it stops it.
struct PgBouncer {
    url: String,
    process: Child,
    _folder: tempfile::TempDir,
}

impl PgBouncer {
    fn start(cluster: &Cluster, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let free = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let config = format!(
            "[databases]\nagents = host=127.0.0.1 port={} user=tenon password={PASSWORD}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = any\n{settings}\n",
            cluster.port,
            free.port()
        );
        fs::write(folder.path().join("pgbouncer.ini"), config).unwrap();
        let program = std::env::var_os("TENON_TEST_PGBOUNCER");
        let mut command =
            Command::new(program.expect("scripts/test-services sets TENON_TEST_PGBOUNCER"));
        // It refuses to run as root.
        if folder.path().metadata().unwrap().uid() == 0 {
            command.arg("--user=nobody");
        }
        command
            .args(["--quiet", "pgbouncer.ini"])
            .current_dir(&folder)
            .env_clear();
        let mut pooler = Self {
            url: format!("postgres://tenon@{free}/agents"),
            process: command.spawn().unwrap(),
            _folder: folder,
        };
        while TcpStream::connect(free).is_err() {
            assert_eq!(pooler.process.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(20));
        }
        pooler
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and PgBouncer: scripts/test-services"]
async fn a_pooler_in_session_mode_keeps_the_contract() {
    let cluster = Cluster::start();
    let pooler = PgBouncer::start(&cluster, "pool_mode = session\ndefault_pool_size = 30");
    check_store(open(&pooler.url), open(&pooler.url))
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer: scripts/test-services"]
async fn a_pooler_that_shares_connections_is_refused_before_anything_is_written() {
    let cluster = Cluster::start();
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
        "pool_mode = statement",
    ] {
        let pooler = PgBouncer::start(&cluster, settings);
        let nodes = Vec::from_iter((0..8).map(|_| open(&pooler.url)));
        let leases = futures_util::future::join_all(nodes.iter().map(|node| node.lease("s")));
        for lease in leases.await {
            assert_fails(lease, "`pool_mode = session`");
        }
        assert_fails(nodes[0].check().await, "in transaction or statement mode");
    }
    let schemas = cluster.sql("SELECT count(*) FROM pg_namespace WHERE nspname = 'tenon'");
    assert_eq!(schemas, "0");
}
