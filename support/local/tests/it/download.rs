use std::{fs, path::Path};

use tempfile::{TempDir, tempdir};
use tenon_core::model::ModelErrorKind;
use tenon_local::{LocalModel, Source, Stage::*};

use crate::{
    mock_hub::{Fault::*, MockHub, REPO, WEIGHTS},
    support::*,
    tiny::Tiny,
};

async fn start() -> (MockHub, TempDir) {
    (MockHub::start().await, tempdir().unwrap())
}

async fn assert_works(model: &LocalModel) {
    assert_eq!(ask(model, question("Hi")).await.unwrap().text, "Hello");
}

/// Leaves the first 1,000 bytes of the weights in the cache, by dropping a download that hangs.
async fn interrupt(hub: &MockHub, cache: &Path) -> LocalModel {
    hub.state().faults.push_back(HangAfter(1000));
    let left = hub.state().files[WEIGHTS].len() as u64 - 1000;
    let model = hub.model(cache);
    let (paused, pause) = Pause::new(model.clone(), move |at| {
        at.stage == Downloading && at.total - at.done == left
    });
    pause.abandon(paused.prepare()).await;
    model
}

#[tokio::test]
async fn a_model_is_downloaded_once_and_only_its_quantised_copy_is_kept() {
    let (hub, cache) = start().await;
    let (model, reports) = watched(hub.model(cache.path()));
    assert_works(&model).await;
    assert_eq!(
        stages(&reports),
        [Downloading, Quantising, Loading, Reading]
    );
    let folder = cache.path().join("tests--tiny@main");
    assert_eq!(
        files_in(cache.path()),
        [folder.join("lock"), folder.join("model.q4k-1.gguf")]
    );

    hub.state().seen.clear();
    assert_works(&hub.model(cache.path())).await;
    assert!(hub.state().seen.is_empty());
}

#[tokio::test]
async fn weights_in_shards_are_all_fetched() {
    let (hub, cache) = start().await;
    hub.state().files = Tiny::saying_hello().files(3);
    assert_works(&hub.model(cache.path())).await;
    assert_eq!(hub.offsets(), [0, 0, 0]);
}

#[tokio::test]
async fn a_broken_connection_goes_on_where_it_broke() {
    let (hub, cache) = start().await;
    hub.state()
        .faults
        .extend([CloseAfter(1000), Status(503), CloseAfter(500)]);
    assert_works(&hub.model(cache.path())).await;
    assert_eq!(hub.offsets(), [0, 1000, 1000, 1500]);
}

#[tokio::test]
async fn a_dropped_download_is_resumed() {
    let (hub, cache) = start().await;
    assert_works(&interrupt(&hub, cache.path()).await).await;
    assert_eq!(hub.offsets(), [0, 1000]);
}

#[tokio::test]
async fn a_download_that_gets_no_further_fails_as_retryable_and_loses_nothing() {
    let (hub, cache) = start().await;
    hub.state()
        .faults
        .extend([CloseAfter(1000), Status(500), CloseAfter(0), Status(429)]);
    let error = hub.model(cache.path()).prepare().await.unwrap_err();
    assert!(error.is_retryable());
    assert_says(&error, "the next run resumes");
    assert_works(&hub.model(cache.path())).await;
    assert_eq!(hub.offsets(), [0, 1000, 1000, 1000, 1000]);
}

#[tokio::test]
async fn a_server_that_ignores_ranges_still_works() {
    let (hub, cache) = start().await;
    hub.state().faults.extend([CloseAfter(1000), IgnoreRange]);
    assert_works(&hub.model(cache.path())).await;
    assert_eq!(hub.offsets(), [0, 1000]);
}

#[tokio::test]
async fn weights_that_fail_their_checksum_are_removed() {
    let (hub, cache) = start().await;
    hub.state().faults.push_back(FlipAByte);
    let model = hub.model(cache.path());
    assert_says(
        &model.prepare().await.unwrap_err(),
        "model.safetensors does not match",
    );
    assert_works(&model).await;
    assert_eq!(hub.offsets(), [0, 0]);
}

#[tokio::test]
async fn damage_in_what_an_earlier_run_left_is_mended() {
    let (hub, cache) = start().await;
    let model = interrupt(&hub, cache.path()).await;
    fs::write(only_file(cache.path(), ".part"), [0; 1000]).unwrap();
    assert_works(&model).await;
    assert_eq!(hub.offsets(), [0, 1000, 0]);
}

#[tokio::test]
async fn parts_of_two_commits_are_never_joined() {
    let (hub, cache) = start().await;
    let model = interrupt(&hub, cache.path()).await;
    hub.state().commit = "c2".into();
    hub.state().files = Tiny::scripted(&[], &[b"New"]).files(1);
    assert_eq!(ask(&model, question("Hi")).await.unwrap().text, "New");
    assert_eq!(hub.offsets(), [0, 0]);
}

#[tokio::test]
async fn storage_behind_a_redirect_is_checked_and_never_gets_the_token() {
    let (hub, cache) = start().await;
    let storage = MockHub::start().await;
    hub.state().storage = Some(storage.url.clone());
    storage.state().faults.extend([FlipAByte, CloseAfter(1000)]);
    let model = hub.model_with(cache.path(), &[("HF_TOKEN", "test-token\n")]);
    assert_says(&model.prepare().await.unwrap_err(), "checksum");
    assert_works(&model).await;
    assert_eq!(storage.offsets(), [0, 0, 1000]);
    assert!(
        hub.state()
            .seen
            .iter()
            .all(|seen| seen.authorization.as_deref() == Some("Bearer test-token"))
    );
    assert!(
        storage
            .state()
            .seen
            .iter()
            .all(|seen| seen.authorization.is_none())
    );
}

#[tokio::test]
async fn a_refusal_is_typed_and_says_what_to_do() {
    let (hub, cache) = start().await;
    for (status, kind, advice) in [
        (401, ModelErrorKind::Auth, "HF_TOKEN"),
        (404, ModelErrorKind::NotFound, "check the model's name"),
        (503, ModelErrorKind::Network, "503"),
        (200, ModelErrorKind::Other, "check HF_ENDPOINT"),
    ] {
        hub.state().status = Some(status);
        let error = hub.model(cache.path()).prepare().await.unwrap_err();
        assert_eq!(error.kind, kind);
        assert_says(&error, advice);
        assert_says(&error, REPO);
    }
}

#[tokio::test]
async fn a_model_that_cannot_run_is_refused_before_its_weights_are_fetched() {
    let index = r#"{"weight_map": {"a": "../a.safetensors"}}"#;
    let tokenizer = Tiny::saying_hello()
        .tokenizer()
        .to_string()
        .replace("im_start", "other");
    for (file, content, cause) in [
        (
            "config.json",
            r#"{"model_type": "qwen2"}"#,
            "`qwen2` architecture",
        ),
        ("tokenizer.json", &tokenizer, "chat format"),
        (
            "model.safetensors.index.json",
            index,
            "not the name of a .safetensors file",
        ),
    ] {
        let (hub, cache) = start().await;
        hub.state().files = Tiny::saying_hello().files(2);
        hub.state().files.insert(file.into(), content.into());
        assert_says(&hub.model(cache.path()).prepare().await.unwrap_err(), cause);
        assert!(hub.offsets().is_empty());
    }
}

#[tokio::test]
async fn a_wrong_name_or_variable_causes_no_request() {
    let (hub, cache) = start().await;
    for name in ["", "tiny", "a/b/c", "../tiny", "a/b@", "a/b?x", "a/b@../c"] {
        let model = model_with(
            Source::hub(name),
            cache.path(),
            &[("HF_ENDPOINT", &hub.url)],
        );
        assert_says(&model.prepare().await.unwrap_err(), "ORG/REPO");
    }
    for variable in [
        ("HF_ENDPOINT", "not a url"),
        ("HF_HUB_OFFLINE", "1"),
        ("HF_TOKEN", "two\nlines"),
    ] {
        let error = hub
            .model_with(cache.path(), &[variable])
            .prepare()
            .await
            .unwrap_err();
        assert_says(&error, variable.0);
    }
    assert!(hub.state().seen.is_empty());
}

#[tokio::test]
async fn hf_home_holds_the_cache_and_a_download_that_is_already_there_is_used() {
    let (hub, cache) = start().await;
    let home = tempdir().unwrap();
    let repo = home.path().join("hub/models--tests--tiny");
    Tiny::saying_hello().write_folder(&repo.join("snapshots/c1"), 1);
    fs::create_dir(repo.join("refs")).unwrap();
    fs::write(repo.join("refs/main"), "c1").unwrap();
    assert_works(&hub.model_with(cache.path(), &[("HF_HOME", home.path().to_str().unwrap())]))
        .await;
    assert!(hub.state().seen.is_empty() && files_in(cache.path()).is_empty());
    only_file(&home.path().join("tenon"), ".gguf");
    only_file(&repo, WEIGHTS);
}
