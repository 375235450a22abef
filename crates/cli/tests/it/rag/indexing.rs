//! The index on disk, and where its vectors come from.

use std::fs;

use super::{found, index, library, service::Service};
use crate::support::*;

fn counts(report: &Value) -> [u64; 4] {
    ["files", "read", "removed", "embedded"].map(|key| report[key].as_u64().unwrap())
}

#[test]
fn keywords_work_while_vectors_are_made_and_a_kill_keeps_those_that_are_done() {
    let service = Service::start();
    let sandbox = library([], &service.table("m"));
    (0..40).for_each(|n| sandbox.write(&format!("docs/{n}.txt"), format!("Ledger entry item{n}.")));
    service.state().hangs_after = 20;
    let mut indexing = sandbox.command(&["rag", "index"]).spawn().unwrap();
    wait_until("it hangs", || !service.state().hanging.is_empty());
    service.state().hangs_after = usize::MAX;
    let searched = sandbox
        .tenon(&["rag", "search", "item39"])
        .exits(0)
        .says("24 of 44");
    assert!(
        searched.stdout.starts_with("[1] docs/39.txt, line 1\n"),
        "{searched:?}"
    );
    indexing.kill().unwrap();
    indexing.wait().unwrap();
    assert_eq!(counts(&index(&sandbox)), [43, 0, 0, 24]);
}

#[test]
fn a_kill_while_reading_and_a_damaged_index_both_end_in_a_whole_one() {
    let sandbox = library([], "embeddings = { enabled = false }");
    let write_all = |word: &str| {
        (0..150).for_each(|n| sandbox.write(&format!("docs/{n}.txt"), format!("{word} item{n}.")))
    };
    for (round, pause) in [0, 15, 40, 90].into_iter().enumerate() {
        write_all(&format!("round{round}"));
        let mut indexing = sandbox.command(&["rag", "index"]).spawn().unwrap();
        std::io::Read::read_exact(indexing.stderr.as_mut().unwrap(), &mut [0; 7]).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(pause));
        indexing.kill().unwrap();
        indexing.wait().unwrap();
        assert_eq!(index(&sandbox)["passages"], 154);
        assert_eq!(
            found(&sandbox, "item77")[0].2,
            format!("round{round} item77.")
        );
    }
    let folder = fs::read_dir(sandbox.home.join("cache/index"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    fs::write(folder.join("text-1/meta.json"), "{").unwrap();
    assert_eq!(counts(&index(&sandbox)), [153, 153, 0, 0]);
}

#[test]
fn with_no_model_to_be_had_it_says_so_and_ranks_by_keywords() {
    let sandbox = library([Reply::text("ok")], "");
    sandbox
        .tenon(&["rag", "index"])
        .exits(0)
        .says("no embeddings")
        .says("rank by keywords");
    assert_eq!(found(&sandbox, "refunds")[0].0, "shop.md");
    sandbox
        .tenon(&["run", "How long do refunds take?"])
        .exits(0);
    assert!(sandbox.conversation().last().unwrap().1.contains("30 days"));
}

#[test]
fn a_services_fault_is_named_without_its_key_and_a_busy_one_is_asked_again() {
    let service = Service::start();
    let sandbox = library([], &(service.table("m") + "api_key_env = \"VECTOR_KEY\""));
    sandbox
        .tenon(&["rag", "index"])
        .exits(0)
        .says("VECTOR_KEY is not set");
    let with_key = || {
        ran(sandbox
            .command(&["rag", "index"])
            .env("VECTOR_KEY", "k-12345678"))
        .exits(0)
    };
    for (status, body, said) in [
        (
            401,
            r#"{"error":{"message":"bad key k-12345678"}}"#,
            "401 Unauthorized, with no vectors for `m`: bad key [key]",
        ),
        (200, "<html>Log in</html>", "<html>Log in"),
        (
            200,
            r#"{"data":[{"embedding":[1]}]}"#,
            "1 vectors for 6 texts",
        ),
    ] {
        service.state().faults = vec![(status, body.into())];
        with_key().says(said);
    }
    service.state().faults = vec![(429, String::new()), (503, String::new())];
    assert!(
        with_key()
            .stdout
            .contains("Embedded: 4. Still to embed: 0.")
    );
    assert_eq!(service.state().keys[0], "Bearer k-12345678");
}

#[test]
fn wrong_settings_are_refused_at_their_line() {
    let sandbox = Sandbox::new([]);
    sandbox.tenon(&["rag", "index"]).refuses(&["[ext.rag]"]);
    for (settings, said) in [
        ("path = \"docs\"", "did you mean `paths`"),
        ("paths = []", "at least one"),
        ("exclude = [\"a{\"]", "exclude"),
        (
            "embeddings = { base_url = \"ftp://x\", name = \"m\" }",
            "http or https",
        ),
    ] {
        sandbox.configure(&format!("[ext.rag]\n{settings}"));
        sandbox
            .tenon(&["rag", "index"])
            .refuses(&["config.toml:7", said]);
    }
    sandbox.configure("[ext.rag]\npaths = [\"typo\"]");
    sandbox
        .tenon(&["rag", "index"])
        .refuses(&["nothing to index", "typo"]);
}

#[test]
#[ignore = "downloads a model"]
fn the_built_in_model_finds_by_meaning_and_across_languages() {
    let sandbox = library([Reply::text("ok"), Reply::text("ok")], "");
    let online = |args: &[&str]| {
        let mut command = sandbox.command(args);
        let passed = std::env::vars().filter(|(name, _)| {
            name.starts_with("SSL_CERT")
                || name == "HF_ENDPOINT"
                || name.to_lowercase().ends_with("_proxy")
        });
        let home = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("hub");
        ran(command
            .env_remove("HF_HUB_OFFLINE")
            .env("HF_HOME", home)
            .envs(passed))
        .exits(0)
    };
    assert_eq!(online(&["rag", "index", "--json"]).json()["embedded"], 4);
    for (query, file) in [
        ("Can I get my money back?", "shop.md"),
        ("annual vacation allowance", "请假.md"),
        ("汽车坏了怎么办", "garage.txt"),
    ] {
        let best = &online(&["rag", "search", "--json", query]).json()[0];
        assert!(
            best["path"].as_str().unwrap().ends_with(file),
            "{query}: {best}"
        );
    }
    for (message, messages) in [
        ("Who painted the Mona Lisa?", 1),
        ("How many days of annual leave do employees get?", 2),
    ] {
        online(&["run", message]);
        assert_eq!(sandbox.conversation().len(), messages, "{message}");
    }
}
