//! What the editor's menus offer: the mode, the model and the commands.

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigSelectOption, SessionMode, SessionModeState, UnstructuredCommandInput,
};
use tenon_agent::Agent;

pub(crate) const MODE: &str = "mode";
pub(crate) const MODEL: &str = "model";
pub(crate) const DEFAULT: &str = "default";
pub(crate) const READ_ONLY: &str = "read-only";
/// The adapter's own command, unless an extension has one of that name.
pub(crate) const CONTINUE: &str = "continue";

const MODES: [(&str, &str, &str); 2] = [
    (
        DEFAULT,
        "Default",
        "Works within your rules and the sandbox",
    ),
    (READ_ONLY, "Read-only", "Looks, and changes nothing"),
];

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings {
    pub is_read_only: bool,
    /// The preset of the next run.
    pub model: String,
    pub models: Vec<String>,
}

impl Settings {
    pub fn mode(&self) -> &'static str {
        if self.is_read_only {
            READ_ONLY
        } else {
            DEFAULT
        }
    }

    /// For editors that know no [`options`](Self::options).
    pub fn modes(&self) -> SessionModeState {
        let modes = MODES.map(|(id, name, what)| SessionMode::new(id, name).description(what));
        SessionModeState::new(self.mode(), modes.into())
    }

    pub fn options(&self) -> Vec<SessionConfigOption> {
        let modes = MODES
            .map(|(id, name, what)| SessionConfigSelectOption::new(id, name).description(what));
        let unlisted = Some(&self.model).filter(|model| !self.models.contains(model));
        let models = self.models.iter().chain(unlisted);
        let models = models.map(|name| SessionConfigSelectOption::new(name.clone(), name));
        vec![
            SessionConfigOption::select(MODE, "Mode", self.mode(), Vec::from(modes))
                .category(SessionConfigOptionCategory::Mode),
            SessionConfigOption::select(MODEL, "Model", self.model.clone(), Vec::from_iter(models))
                .category(SessionConfigOptionCategory::Model),
        ]
    }
}

pub(crate) fn commands(agent: &Agent) -> Vec<AvailableCommand> {
    let input =
        AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("arguments, if any"));
    let commands = agent.current_commands().into_iter();
    let commands =
        commands.map(|it| AvailableCommand::new(it.name, it.description).input(input.clone()));
    let own = AvailableCommand::new(CONTINUE, "Go on with a run that waits or was stopped");
    commands
        .chain((!agent.has_command(CONTINUE)).then_some(own))
        .collect()
}
