//! What was seen of other agents' files and has no effect.

use std::cell::OnceCell;

use tenon_core::BoxError;
use tenon_kit::bundled::{Context, Description, Unapplied};

use super::Config;
use crate::setup::{
    context::ExtensionContext,
    other_agents::{env, survey::Survey},
};

type Query = fn(&dyn Context) -> Result<Vec<Unapplied>, BoxError>;

impl Config {
    /// Every file and key of another agent's that was seen and is not applied. The guards among
    /// them are in [`warnings`](Self::warnings) too.
    pub fn unapplied(&self) -> Vec<Unapplied> {
        let mut all = self.unapplied_at_start();
        let survey = self.survey();
        all.extend(self.ask_each(&survey, |it| it.unapplied_for_doctor));
        all.extend(self.env().unapplied);
        all.extend(survey.other_files());
        all.extend(Survey::below(&self.setup.folder));
        without_repeats(all)
    }

    /// The part that may hold guards.
    pub(super) fn unapplied_at_start(&self) -> Vec<Unapplied> {
        let survey = self.survey();
        let mut all = self.project_files.unapplied.clone();
        all.extend(self.ask_each(&survey, |it| it.unapplied));
        all.extend(self.unapplied_of_plugins(&survey));
        // A file that does not parse is named once, in the words of an extension that reads it.
        let is_named = |path: &_| all.iter().any(|it| it.key.is_none() && it.path == *path);
        let mut surveyed = survey.keys_and_guards();
        surveyed.retain(|it| it.key.is_some() || !is_named(&it.path));
        all.extend(surveyed);
        without_repeats(all)
    }

    fn ask_each(&self, survey: &Survey, pick: fn(&Description) -> Query) -> Vec<Unapplied> {
        let guarded = OnceCell::new();
        let mut all = Vec::new();
        for description in &survey.extensions {
            let context = ExtensionContext::new(self, description, &guarded);
            // What is wrong with its table is reported, with its line, when it is built.
            all.extend(pick(description)(&context).unwrap_or_default());
        }
        all
    }

    pub(in crate::setup) fn env(&self) -> env::Env {
        let files = self.project_files.seen(env::READER);
        if files.is_empty() {
            return env::Env::default();
        }
        env::Env::read(files, &self.key_variables())
    }

    fn survey(&self) -> Survey<'_> {
        Survey {
            program: &self.program,
            roots: self.roots.iter().map(|root| root.path.as_path()).collect(),
            extensions: self.bundled().filter(|it| self.is_on(&it.name)).collect(),
        }
    }
}

fn without_repeats(mut all: Vec<Unapplied>) -> Vec<Unapplied> {
    let mut seen = std::collections::HashSet::new();
    all.retain(|unapplied| seen.insert(unapplied.to_string()));
    all
}
