//! Keeps the agent in step with its files.

use std::path::Path;

use tenon_agent::setup::{Project, Reloaded, SetupError};

use super::{
    Chat,
    complete::Choice,
    question::{Answer, Subject},
};
use crate::{launch, terminal::styled::Ink};

impl Chat {
    /// Reloads if a file has changed. False if the user stopped it.
    pub(super) async fn refresh(&mut self) -> bool {
        let warned = self.reloader.config().warnings().to_vec();
        loop {
            let reloader = &mut self.reloader;
            let must = self.must_reload;
            let work = async {
                if must {
                    reloader.reload().await
                } else {
                    reloader.refresh().await
                }
            };
            self.must_reload = true;
            let Some(reloaded) = self.ui.attend("Loading", work).await else {
                return false;
            };
            match reloaded {
                Reloaded::Replaced => {
                    self.adopt_agent();
                    let text = "Reloaded the config and the extensions.";
                    self.ui.transcript.say(Ink::DIM, text);
                    let warnings = self.reloader.config().warnings().iter();
                    let new = warnings.filter(|warning| !warned.contains(warning));
                    new.for_each(|warning| self.ui.transcript.warn(warning));
                }
                Reloaded::Kept(SetupError::ProjectChanged { root, files, .. }) => {
                    match self.trust_again(&root, files).await {
                        None => return false,
                        Some(Ok(true)) => continue,
                        Some(Ok(false)) => {
                            let text =
                                "The project's earlier files stay in use; /reload asks again.";
                            self.ui.transcript.say(Ink::DIM, text);
                        }
                        Some(Err(error)) => self.say_kept(&error),
                    }
                }
                Reloaded::Kept(error) => self.say_kept(&error),
                _ => {}
            }
            self.must_reload = false;
            return true;
        }
    }

    fn say_kept(&mut self, why: &SetupError) {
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
        let project = Project::at(root, self.setup.folders());
        if let Err(error) = project.files() {
            return Some(Err(error));
        }
        let root = self.short_path(root);
        let asking = self.approver.ask(Subject::Trust { root, files });
        Some(match self.ui.attend("Loading", asking).await?? {
            Answer::Yes => project.trust().map(|()| true),
            _ => Ok(false),
        })
    }

    /// Points all that depends on the agent at the current one.
    pub(super) fn adopt_agent(&mut self) {
        let agent = self.reloader.agent();
        let config = self.reloader.config();
        self.approver.adopt(agent);
        let composer = &mut self.ui.composer;
        let run = agent.standalone(launch::options(&self.setup));
        composer.history.redact_through(run);
        composer.known.folder = self.setup.folder().to_owned();
        composer.known.commands = super::commands::all(agent);
        let usual = agent.default_preset();
        let others = config.presets().filter(|name| *name != usual);
        let choice = |preset: &str| {
            let name = config.get(&["models", preset, "name"]);
            Choice::new(
                preset,
                name.and_then(|name| name.as_str()).unwrap_or_default(),
            )
        };
        composer.known.models = [usual].into_iter().chain(others).map(choice).collect();
    }
}
