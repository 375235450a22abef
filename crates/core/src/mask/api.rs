//! How an extension adds a mask, and uses the masks that there are.

use std::{borrow::Cow, sync::Arc};

use serde::Serialize;

use super::{Mask, Maskable, Masker};
use crate::{Agent, Error, Host, Installer, Run, Trust};

impl Installer {
    /// Has `replace` search all text on its way to the journal, a model or a viewer. It gets a text
    /// and the id of its session, which may be empty, and gives the text without its secrets, or
    /// `None` if it has none. It holds in child runs too, and takes `intercept`.
    ///
    /// A text may pass more than once, so `replace` must leave its own placeholders alone. If it
    /// panics, the text is withheld. It is not given streams, which pass
    /// [`Chunk`](crate::point::Chunk), nor the arguments that the model wrote.
    pub fn mask(
        &mut self,
        replace: impl Fn(&str, &str) -> Option<String> + Send + Sync + 'static,
    ) -> &mut Self {
        self.register(Trust::Intercept, "a mask", |all, host| {
            all.masks.push(Arc::new(Mask {
                extension: host.name().to_owned(),
                replace: Box::new(replace),
                tools: Default::default(),
            }));
            Ok(())
        })
    }
}

impl Run {
    /// `text` without its secrets. The core does this to all that it stores, sends or shows, so
    /// use it for what the extension keeps itself, and before cutting a text short.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.masker().masked(Cow::Borrowed(text))
    }

    /// Like [`Run::record`], but no mask changes it: for ids, hashes and paths that must read back
    /// exactly, though a user's pattern may match them. It takes `intercept`.
    pub fn record_unmasked(&self, kind: &str, data: impl Serialize) -> Result<(), Error> {
        self.host().require(Trust::Intercept, "an unmasked entry")?;
        let record = self.own_record(kind, data)?;
        self.journal().lock().log_masked(record);
        Ok(())
    }

    pub(crate) fn masker(&self) -> &Masker {
        &self.journal().masker
    }

    /// Masks `value`, and journals who changed it. `place` says what it is.
    pub(crate) fn mask_noting(&self, place: &str, value: &mut dyn Maskable) {
        for change in self.masker().apply(value) {
            self.journal().lock().log_masked(change.into_record(place));
        }
    }
}

impl Agent {
    /// [`Run::mask`], for a program that keeps a text of its own with `session`.
    pub fn mask<'a>(&self, session: &str, text: &'a str) -> Cow<'a, str> {
        Masker::of(self, session).masked(Cow::Borrowed(text))
    }
}

impl Host {
    /// [`Run::mask`], outside any run.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let masker = self.shared().observers.masker();
        masker.masked(Cow::Borrowed(text))
    }
}
