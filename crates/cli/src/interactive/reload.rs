//! Keeps the agent in step with its files.

use std::path::Path;

use tenon_agent::setup::{Reloaded, SetupError};

use super::{
    App,
    complete::Choice,
    question::{Answer, Subject},
};
use crate::{launch, terminal::styled::Style};

impl App {
    /// Reloads if a file has changed. Returns false if the user stopped it.
    pub(super) async fn refresh(&mut self) -> bool {
        let warned = self.reloader.config().warnings().to_vec();
        loop {
            let reloader = &mut self.reloader;
            let is_forced = self.must_reload;
            let work = async {
                if is_forced {
                    reloader.reload().await
                } else {
                    reloader.refresh().await
                }
            };
            self.must_reload = true;
            let Some(reloaded) = self.ui.wait_for("Loading", work).await else {
                return false;
            };
            match reloaded {
                Reloaded::Replaced => {
                    self.adopt_agent();
                    let text = "Reloaded the config and the extensions.";
                    self.ui.transcript.note(Style::DIM, text);
                    let warnings = self.reloader.config().warnings().iter();
                    for warning in warnings.filter(|warning| !warned.contains(warning)) {
                        self.ui.transcript.warn(warning);
                    }
                }
                Reloaded::Kept(SetupError::ProjectChanged { root, files, .. }) => {
                    match self.trust_again(&root, files).await {
                        None => return false,
                        Some(Ok(true)) => continue,
                        Some(Ok(false)) => {
                            let text =
                                "The project's earlier files stay in use; /reload asks again.";
                            self.ui.transcript.note(Style::DIM, text);
                        }
                        Some(Err(error)) => self.warn_not_reloaded(&error),
                    }
                }
                Reloaded::Kept(error) => self.warn_not_reloaded(&error),
                _ => {}
            }
            self.must_reload = false;
            return true;
        }
    }

    fn warn_not_reloaded(&mut self, why: &SetupError) {
        let text = format!("not reloaded, so the agent stays as it was: {why}");
        self.ui.transcript.warn(&text);
    }

    /// `None` if the user stopped the question.
    async fn trust_again(
        &mut self,
        root: &Path,
        files: Vec<String>,
    ) -> Option<Result<bool, SetupError>> {
        // Hashed before the question, so that a later change is not trusted with it.
        let project = self.setup.project_at(root);
        if let Err(error) = project.files() {
            return Some(Err(error));
        }
        let root = self.short_path(root);
        let asking = self.approver.ask(Subject::Trust { root, files });
        Some(match self.ui.wait_for("Loading", asking).await?? {
            Answer::Yes => project.trust().map(|()| true),
            _ => Ok(false),
        })
    }

    /// An extension that is gone cannot remove its own part of the status line.
    pub(super) fn drop_unloaded_parts(&mut self) {
        let extensions = self.reloader.agent().extensions();
        let is_loaded = |name: &str| extensions.iter().any(|it| it.enabled && it.name == name);
        self.ui
            .status_parts
            .retain(|part| is_loaded(&part.extension));
    }

    /// Updates everything that depends on the agent, after it was loaded or replaced.
    pub(super) fn adopt_agent(&mut self) {
        self.drop_unloaded_parts();
        let agent = self.reloader.agent();
        let config = self.reloader.config();
        self.ui.transcript.agent = Some(agent.clone());
        let composer = &mut self.ui.composer;
        let run = agent.standalone(launch::options(&self.setup));
        composer.history.redact_through(run);
        composer.candidates.folder = self.setup.folder().to_owned();
        composer.candidates.commands = super::commands::all(agent);
        let choice = |preset: &str| {
            let name = config.get(&["models", preset, "name"]);
            Choice::new(
                preset,
                name.and_then(|name| name.as_str()).unwrap_or_default(),
            )
        };
        composer.candidates.models = config
            .usable_models()
            .iter()
            .map(|name| choice(name))
            .collect();
    }
}
