//! The name and revision of a repository.

use crate::{
    DEFAULT_EMBEDDER, DEFAULT_MODEL,
    error::{Error, Result},
};

/// The default model's weights, as they were when its prompts were written.
const DEFAULT_COMMIT: &str = "31b70e2e869a7173562077fd711b654946d38674";
/// Fixed, since stored vectors are comparable only with those of the same weights.
const EMBEDDER_COMMIT: &str = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5";

/// A repository at some revision. Both parts are safe in a path and in a URL.
pub(crate) struct Repo {
    pub(super) name: String,
    pub(super) revision: String,
}

impl Repo {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (name, revision) = match text.split_once('@') {
            Some(parts) => parts,
            None if text == DEFAULT_MODEL => (text, DEFAULT_COMMIT),
            None if text == DEFAULT_EMBEDDER => (text, EMBEDDER_COMMIT),
            None => (text, "main"),
        };
        let parts = name.split_once('/');
        let is_name = |part: &str| is_plain_name(part) && !part.contains("--");
        if !parts.is_some_and(|(org, repo)| is_name(org) && is_name(repo))
            || !is_plain_name(revision)
        {
            return Err(Error::Unusable(format!(
                "{text:?} is not a Hugging Face model name; write ORG/REPO or ORG/REPO@REVISION, \
                 or use `path` for a model on disk"
            )));
        }
        Ok(Self {
            name: name.to_owned(),
            revision: revision.to_owned(),
        })
    }

    pub(crate) fn folder_name(&self) -> String {
        format!("{}@{}", self.name.replace('/', "--"), self.revision)
    }
}

/// Whether `name` is one harmless step of a path.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    !name.is_empty() && !name.starts_with('.') && name.bytes().all(is_plain)
}
