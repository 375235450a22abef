//! The index on disk, and where its vectors come from.

use super::*;

/// After indexing: the files, those read, those removed, and the passages embedded.
async fn counts(agent: &Agent) -> [usize; 4] {
    let (updated, embedded) = index(agent).await;
    [updated.files, updated.read, updated.removed, embedded]
}

#[tokio::test]
async fn only_what_changed_is_read_and_only_new_text_is_embedded() {
    let service = Service::start();
    let library = Library::new();
    let start = || library.builder(service.settings("m")).build().unwrap();
    assert_eq!(counts(&start()).await, [3, 3, 0, 4]);
    service.take("");
    assert_eq!(counts(&start()).await, [3, 0, 0, 0]);
    assert_eq!(service.take(""), 0);

    fs::rename(
        library.path("docs/garage.txt"),
        library.path("docs/moved.txt"),
    )
    .unwrap();
    fs::remove_file(library.path("docs/请假.md")).unwrap();
    // The same size, and at once.
    let shop = fs::read_to_string(library.path("docs/shop.md")).unwrap();
    library.write("docs/shop.md", shop.replace("30 days", "45 days"));
    assert_eq!(counts(&start()).await, [2, 2, 2, 1]);
    assert_eq!(service.take("45 days"), 1);
    assert_eq!(found(&start(), "mend automobile").await[0].0, "moved.txt");
    assert_eq!(found(&start(), "年假").await, []);
}

#[tokio::test]
async fn another_model_or_another_size_under_the_same_name_makes_the_vectors_again() {
    let service = Service::start();
    let library = Library::new();
    let with_model = |name| library.builder(service.settings(name)).build().unwrap();
    index(&with_model("m")).await;
    let agent = with_model("other");
    assert_eq!(counts(&agent).await, [3, 0, 0, 4]);

    service.state().dimensions = 300;
    let searched = search(&agent, "refund").await;
    assert!(searched.warning.unwrap().contains("the model has changed"));
    assert!(searched.hits[0].passage.text.contains("30 days"));
    assert_eq!(counts(&agent).await, [3, 0, 0, 4]);
    assert_eq!(found(&agent, "mend automobile").await[0].0, "garage.txt");
}
