use std::{fs, path::Path};

use candle_core::quantized::GgmlDType;
use tempfile::tempdir;
use tenon_core::{Model, model::ModelErrorKind};
use tenon_local::{LocalModel, Source, Stage::*};

use crate::{
    support::*,
    tiny::{Tiny, reopen},
};

fn at(path: &Path) -> LocalModel {
    model_with(Source::path(path), &path.with_file_name("cache"), &[])
}

async fn answer(model: &LocalModel) -> String {
    ask(model, question("Hi")).await.unwrap().text
}

fn replace(path: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(old), "{old}");
    fs::write(path, text.replace(old, new)).unwrap();
}

fn halve(path: &Path) {
    let bytes = fs::read(path).unwrap();
    fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
}

#[tokio::test]
async fn a_folder_is_quantised_once_and_only_when_needed() {
    let (model, folder) = Tiny::saying_hello().install();
    let (model, reports) = watched(model);
    drop(model.stream(question("Hi")));
    assert!(!folder.path().join("cache").exists());
    model.prepare().await.unwrap();
    assert_eq!(stages(&reports), [Quantising, Loading]);
    assert_eq!(answer(&model.clone()).await, "Hello");
    assert_eq!(stages(&reports), [Reading]);

    let (later, reports) = watched(reopen(&folder));
    later.prepare().await.unwrap();
    assert_eq!(stages(&reports), [Loading]);
    let size = |end| fs::metadata(only_file(folder.path(), end)).unwrap().len();
    assert!(size(".gguf") < size(".safetensors") * 2 / 5);
}

#[tokio::test]
async fn a_changed_folder_or_a_damaged_copy_is_quantised_again() {
    let (model, folder) = Tiny::saying_hello().install();
    model.prepare().await.unwrap();
    Tiny::scripted(&[], &[b"Bye"]).write_folder(&folder.path().join("model"), 3);
    assert_eq!(answer(&reopen(&folder)).await, "Bye");
    halve(&only_file(folder.path(), ".gguf"));
    assert_eq!(answer(&reopen(&folder)).await, "Bye");
}

#[tokio::test]
async fn quantising_stops_when_dropped_and_keeps_nothing_half_made() {
    let (model, folder) = Tiny::saying_hello().install();
    let (paused, pause) = Pause::new(model.clone(), |at| at.stage == Quantising && at.done > 0);
    pause.abandon(paused.prepare()).await;
    let (model, reports) = watched(model);
    model.prepare().await.unwrap();
    assert_eq!(stages(&reports), [Quantising, Loading]);
    assert_eq!(
        files_in(&folder.path().join("cache")).len(),
        2,
        "the model and its lock"
    );
}

#[tokio::test]
async fn a_second_user_of_the_cache_waits_for_the_first() {
    let (first, folder) = Tiny::saying_hello().install();
    let (first, working) = Pause::new(first, |at| at.stage == Quantising);
    let first = tokio::spawn(async move { first.prepare().await });
    working.reached().await;
    let (second, waiting) = Pause::new(reopen(&folder), |at| {
        assert_ne!(at.stage, Quantising);
        at.stage == Waiting
    });
    let second = tokio::spawn(async move { answer(&second).await });
    waiting.reached().await;
    drop((working, waiting));
    first.await.unwrap().unwrap();
    assert_eq!(second.await.unwrap(), "Hello");
}

#[tokio::test]
async fn a_gguf_file_is_quantised_only_if_it_is_not_yet() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("tiny.gguf");
    for (dtype, expected) in [
        (GgmlDType::Q8_0, &[Loading, Reading][..]),
        (GgmlDType::F16, &[Quantising, Loading, Reading]),
    ] {
        Tiny::saying_hello().write_gguf(&path, dtype, &[]);
        let (model, reports) = watched(at(&path));
        assert_eq!(answer(&model).await, "Hello");
        assert_eq!(stages(&reports), expected);
    }
}

#[tokio::test]
async fn a_gguf_file_with_another_kind_of_tokenizer_uses_the_one_beside_it() {
    let tiny = Tiny::saying_hello();
    let folder = tempdir().unwrap();
    let path = folder.path().join("tiny.gguf");
    tiny.write_gguf(&path, GgmlDType::Q8_0, &[("tokenizer.ggml.model", "llama")]);
    let model = at(&path);
    assert_says(
        &model.prepare().await.unwrap_err(),
        "tokenizer.json beside it",
    );
    fs::write(
        folder.path().join("tokenizer.json"),
        tiny.tokenizer().to_string(),
    )
    .unwrap();
    assert_eq!(answer(&model).await, "Hello");
}

#[tokio::test]
async fn a_gguf_file_that_cannot_run_is_named_with_the_cause() {
    let tiny = Tiny::saying_hello();
    let folder = tempdir().unwrap();
    let path = folder.path().join("tiny.gguf");
    let fails_with = async |cause| {
        let error = at(&path).prepare().await.unwrap_err();
        assert_says(&error, cause);
        assert_says(&error, "tiny.gguf");
        error.kind
    };
    assert_eq!(
        fails_with("there is no model at").await,
        ModelErrorKind::NotFound
    );
    fs::write(&path, "<html>").unwrap();
    fails_with("not a GGUF file").await;
    for (change, cause) in [
        (("general.architecture", "qwen2"), "`qwen2` architecture"),
        (("llama.rope.scaling.type", "yarn"), "`yarn` rope scaling"),
        (("llama.block_count", "many"), "no valid llama.block_count"),
    ] {
        tiny.write_gguf(&path, GgmlDType::Q8_0, &[change]);
        fails_with(cause).await;
    }
    halve(&path);
    fails_with("cut short").await;
}

#[tokio::test]
async fn a_folder_that_cannot_run_gets_an_error_with_the_cause() {
    type Damage = fn(&Path);
    let cases: [(&str, Damage, &str); 10] = [
        (
            "config.json",
            |file| fs::remove_file(file).unwrap(),
            "has no config.json",
        ),
        ("config.json", halve, "config.json: EOF"),
        (
            "config.json",
            |file| replace(file, "llama", "gpt2"),
            "`gpt2` architecture",
        ),
        (
            "config.json",
            |file| replace(file, "layers\":1", "layers\":2"),
            "lack model.layers.1",
        ),
        (
            "config.json",
            |file| replace(file, "heads\":2", "heads\":0"),
            "no attention heads",
        ),
        (
            "config.json",
            |file| replace(file, "heads\":2", "heads\":4"),
            "settings ask for",
        ),
        ("tokenizer.json", halve, "tokenizer.json is not valid"),
        (
            "tokenizer.json",
            |file| replace(file, "im_start", "other"),
            "chat format",
        ),
        ("model.safetensors", halve, "cut short"),
        (
            "model.safetensors",
            |file| fs::write(file, "version https://git-lfs").unwrap(),
            "git lfs pull",
        ),
    ];
    let tiny = Tiny::saying_hello();
    for (file, damage, cause) in cases {
        let (model, folder) = tiny.install();
        damage(&folder.path().join("model").join(file));
        let error = model.prepare().await.unwrap_err();
        assert_says(&error, cause);
        assert!(!error.is_retryable());
    }
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_is_named() {
    let (model, folder) = Tiny::saying_hello().install();
    let cache = folder.path().join("cache");
    fs::write(&cache, "").unwrap();
    assert_says(
        &model.prepare().await.unwrap_err(),
        &format!("cannot write {}", cache.display()),
    );
}
