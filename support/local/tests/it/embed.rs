use tenon_local::{DEFAULT_EMBEDDER, LocalEmbedder, Source};

use crate::mock_hub::{MockHub, REPO};

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn real(name: &str) -> LocalEmbedder {
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("models");
    LocalEmbedder::new(Source::hub(name), cache)
}

#[tokio::test]
async fn a_model_of_another_kind_is_refused_before_its_weights_are_fetched() {
    let hub = MockHub::start().await;
    let cache = tempfile::tempdir().unwrap();
    let url = hub.url.clone();
    let model = LocalEmbedder::new(Source::hub(REPO), cache.path())
        .variables(move |name| (name == "HF_ENDPOINT").then(|| url.clone()));
    let error = model.embed(vec!["a".into()]).await.unwrap_err();
    assert!(error.to_string().contains("model_type `llama`"), "{error}");
    assert_eq!(hub.offsets(), [0; 0]);
}

/// The expected values come from the same weights, run with NumPy and Python's `tokenizers`.
#[tokio::test]
#[ignore = "downloads a model"]
async fn the_default_embedder_agrees_with_a_separate_implementation() {
    let texts = [
        "How many points did the Panthers defense surrender?",
        "黑豹队的防守丢了多少分？",
    ];
    let vectors = real(DEFAULT_EMBEDDER)
        .embed(texts.map(Into::into).to_vec())
        .await
        .unwrap();
    let expected = [
        [0.00776, 0.05123, 0.06665, 0.05045],
        [0.00686, 0.10366, 0.02662, 0.02335],
    ];
    for (vector, expected) in vectors.iter().zip(expected) {
        assert_eq!(vector.len(), 384);
        assert!(
            vector
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() < 5e-4),
            "{:?}",
            &vector[..4]
        );
    }
}

#[tokio::test]
#[ignore = "downloads a model"]
async fn a_word_piece_model_with_mean_pooling_runs_too_whatever_the_texts_length() {
    let texts = [
        "How do I get my money back?",
        "Refunds take a week.",
        "The cat sleeps.",
        "",
        &"long ".repeat(9000),
    ];
    let model = real("sentence-transformers/all-MiniLM-L6-v2");
    let vectors = model.embed(texts.map(Into::into).to_vec()).await.unwrap();
    assert!(cosine(&vectors[0], &vectors[1]) > cosine(&vectors[0], &vectors[2]) + 0.3);
    assert!(vectors.iter().all(|v| (cosine(v, v) - 1.0).abs() < 1e-3));
}
