//! The connection, and the editor's requests. They are answered side by side, on one task.

use std::{
    cell::RefCell,
    collections::HashMap,
    fmt::Display,
    path::{Path, PathBuf},
    rc::Rc,
};

use agent_client_protocol::{
    Agent, Client, ConnectTo, Error, Handled, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{
        ConnectionTo, Responder,
        schema::{
            AgentCapabilities, CancelNotification, ClientCapabilities, ClientRequest,
            CloseSessionResponse, ErrorCode, Implementation, InitializeResponse,
            ListSessionsResponse, LoadSessionResponse, McpCapabilities, McpServer,
            NewSessionResponse, PromptCapabilities, PromptResponse, SessionCapabilities,
            SessionCloseCapabilities, SessionId, SessionInfo, SessionListCapabilities,
            SetSessionConfigOptionResponse, SetSessionModeResponse,
        },
    },
};
use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use serde_json::{Map, Value, json, to_value};
use tenon_agent::{
    CancellationToken, Session,
    setup::Setup,
    store::{Filter, SessionSummary},
};
use tokio::sync::mpsc::unbounded_channel;

use crate::{Program, editor::Editor, session::OpenSession, settings::MODE};

const MAX_LISTED: usize = 200;

/// In one queue, so that a cancel never overtakes its prompt.
enum Incoming {
    Request(Box<(ClientRequest, Responder)>),
    Cancel(SessionId),
}

pub(crate) fn invalid(why: impl Display) -> Error {
    Error::new(ErrorCode::InvalidParams, why.to_string())
}

pub(crate) fn failed(why: impl Display) -> Error {
    Error::new(ErrorCode::InternalError, why.to_string())
}

fn no_session(id: &str) -> Error {
    let id = tenon_text::one_line(id, 128);
    Error::new(
        ErrorCode::ResourceNotFound,
        format!("there is no session `{id}`"),
    )
}

pub(crate) async fn serve(
    program: &dyn Program,
    transport: impl ConnectTo<Agent> + 'static,
    stop: CancellationToken,
) -> Result<(), Error> {
    let (requests, mut incoming) = unbounded_channel();
    let cancels = requests.clone();
    let (sender, connected) = tokio::sync::oneshot::channel();
    let finished = CancellationToken::new();
    let connection = Agent
        .v1()
        .name("tenon")
        .on_receive_request(
            async move |request: ClientRequest, responder, _| {
                _ = requests.send(Incoming::Request(Box::new((request, responder))));
                Ok(Handled::Yes)
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                _ = cancels.send(Incoming::Cancel(cancel.session_id));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(transport, async |connection| {
            _ = sender.send(connection);
            finished.cancelled().await;
            Ok(())
        });
    // Beside the connection and not inside it, so that one that breaks still lets runs end in order.
    let answering = async {
        let _finish = finished.drop_guard_ref();
        let Ok(connection) = connected.await else {
            return;
        };
        let server = Server {
            program,
            connection,
            capabilities: RefCell::default(),
            sessions: RefCell::default(),
            stop: stop.child_token(),
        };
        let mut tasks = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                next = incoming.recv() => match next {
                    Some(next) => tasks.push(server.handle(next)),
                    None => break,
                },
                () = server.connection.incoming_closed() => break,
                Some(()) = tasks.next() => {}
            }
        }
        server.stop.cancel();
        tasks.count().await;
        let sessions = server.sessions.take();
        join_all(sessions.values().map(|session| session.close())).await;
    };
    tokio::join!(connection, answering).0
}

struct Server<'a> {
    program: &'a dyn Program,
    connection: ConnectionTo<Client>,
    capabilities: RefCell<ClientCapabilities>,
    sessions: RefCell<HashMap<String, Rc<OpenSession<'a>>>>,
    stop: CancellationToken,
}

impl<'a> Server<'a> {
    async fn handle(&self, incoming: Incoming) {
        match incoming {
            Incoming::Cancel(id) => self.session(&id).iter().for_each(|it| it.cancel()),
            Incoming::Request(request) => {
                let (request, responder) = *request;
                _ = responder.respond_with_result(self.answer(request).await);
                // Only now does the editor know a new session's id.
                self.sessions
                    .borrow()
                    .values()
                    .for_each(|it| it.announce_commands());
            }
        }
    }

    async fn answer(&self, request: ClientRequest) -> Result<Value, Error> {
        let response = match request {
            ClientRequest::InitializeRequest(request) => {
                self.capabilities.replace(request.client_capabilities);
                to_value(introduction())
            }
            ClientRequest::NewSessionRequest(request) => {
                let id = Session::new_id();
                let setup = self.setup_in(&request.cwd)?;
                let session = self
                    .open(&id, setup, request.cwd, request.mcp_servers)
                    .await?;
                let settings = session.settings();
                to_value(
                    NewSessionResponse::new(id)
                        .modes(settings.modes())
                        .config_options(settings.options()),
                )
            }
            ClientRequest::LoadSessionRequest(request) => {
                let id = &request.session_id.0;
                let setup = following(self.setup_in(&request.cwd)?, id).await?;
                self.close(id).await;
                let session = self
                    .open(id, setup, request.cwd, request.mcp_servers)
                    .await?;
                let settings = session.settings();
                to_value(
                    LoadSessionResponse::new()
                        .modes(settings.modes())
                        .config_options(settings.options()),
                )
            }
            ClientRequest::ListSessionsRequest(request) => {
                to_value(ListSessionsResponse::new(self.list(request.cwd).await?))
            }
            ClientRequest::CloseSessionRequest(request) => {
                self.close(&request.session_id.0).await;
                to_value(CloseSessionResponse::new())
            }
            ClientRequest::PromptRequest(request) => {
                let session = self.session(&request.session_id)?;
                to_value(PromptResponse::new(session.prompt(request.prompt).await?))
            }
            ClientRequest::SetSessionModeRequest(request) => {
                let session = self.session(&request.session_id)?;
                session.set(MODE, &request.mode_id.0).await?;
                to_value(SetSessionModeResponse::new())
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => {
                let session = self.session(&request.session_id)?;
                let value = request.value.as_value_id().map_or("", |value| &value.0);
                session.set(&request.config_id.0, value).await?;
                to_value(SetSessionConfigOptionResponse::new(
                    session.settings().options(),
                ))
            }
            _ => return Err(Error::method_not_found()),
        };
        response.map_err(failed)
    }

    fn session(&self, id: &SessionId) -> Result<Rc<OpenSession<'a>>, Error> {
        let session = self.sessions.borrow().get(&*id.0).cloned();
        session.ok_or_else(|| no_session(&id.0))
    }

    fn setup_in(&self, folder: &Path) -> Result<Setup, Error> {
        let real = folder.canonicalize().ok();
        let real =
            real.filter(|real| folder.is_absolute() && real.is_dir() && real.to_str().is_some());
        let why = || format!("`cwd` must be the absolute path of a folder, not {folder:?}");
        Ok(self
            .program
            .setup()
            .in_folder(real.ok_or_else(|| invalid(why()))?))
    }

    async fn open(
        &self,
        id: &str,
        setup: Setup,
        folder: PathBuf,
        servers: Vec<McpServer>,
    ) -> Result<Rc<OpenSession<'a>>, Error> {
        let editor = Editor {
            connection: self.connection.clone(),
            capabilities: self.capabilities.borrow().clone(),
            session: id.to_owned(),
            folder,
            current: None.into(),
            calls: HashMap::new().into(),
        };
        let setup = servers.into_iter().try_fold(setup, with_server)?;
        let session = OpenSession::open(self.program, editor, setup, self.stop.child_token());
        let session = Rc::new(session.await?);
        self.sessions
            .borrow_mut()
            .insert(id.to_owned(), session.clone());
        Ok(session)
    }

    async fn close(&self, id: &str) {
        let session = self.sessions.borrow_mut().remove(id);
        if let Some(session) = session {
            session.close().await;
        }
    }

    async fn list(&self, folder: Option<PathBuf>) -> Result<Vec<SessionInfo>, Error> {
        let setup = folder
            .as_ref()
            .map(|folder| self.setup_in(folder))
            .transpose()?;
        let mut filter = Filter::default();
        filter.folder = setup.as_ref().map(|setup| setup.folder().to_owned());
        filter.limit = Some(MAX_LISTED);
        let config = setup
            .unwrap_or_else(|| self.program.setup())
            .skip_changed()
            .read();
        let store = config.and_then(|config| config.store()).map_err(failed)?;
        let info = |stored: SessionSummary| {
            let time = chrono::DateTime::from_timestamp_millis(stored.updated.try_into().ok()?)?;
            let info = SessionInfo::new(stored.id, folder.clone().or(stored.digest.folder)?);
            Some(
                info.title(stored.digest.title)
                    .updated_at(time.to_rfc3339()),
            )
        };
        let sessions = store.sessions(&filter).await.map_err(failed)?;
        Ok(sessions.into_iter().filter_map(info).collect())
    }
}

/// Version 1 is the only one, so it is the answer whichever the editor asks for.
fn introduction() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .close(SessionCloseCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("tenon", env!("CARGO_PKG_VERSION")).title("Tenon"))
}

/// `setup` with the store and the agent file of the session `id`.
async fn following(setup: Setup, id: &str) -> Result<Setup, Error> {
    let config = setup.clone().skip_changed().read();
    let store = config.and_then(|config| config.store()).map_err(failed)?;
    let stored = store.session(id).await.map_err(failed)?;
    let stored = stored.filter(|it| it.digest.parent.is_none());
    let folder = stored.ok_or_else(|| no_session(id))?.digest.folder;
    // Its waiting calls must not run under another project's guards.
    if let Some(folder) = folder.filter(|folder| folder != setup.folder()) {
        return Err(invalid(format!(
            "session `{id}` belongs to {}: open it there",
            folder.display()
        )));
    }
    let latest = store.last_run(id).await.map_err(failed)?;
    Ok(latest.iter().fold(setup.store(store), Setup::following))
}

/// The editor's servers replace those of the same name. They may come from its settings for the
/// project, so one that runs the project's code is confined.
fn with_server(setup: Setup, server: McpServer) -> Result<Setup, Error> {
    let (name, entry) = match server {
        McpServer::Stdio(server) => {
            let env: Map<_, _> = server
                .env
                .into_iter()
                .map(|it| (it.name, it.value.into()))
                .collect();
            (
                server.name,
                json!({ "command": server.command, "args": server.args, "env": env, "confine": true }),
            )
        }
        McpServer::Http(server) => {
            let headers = server.headers.into_iter();
            let headers: Map<_, _> = headers.map(|it| (it.name, it.value.into())).collect();
            (
                server.name,
                json!({ "url": server.url, "headers": headers }),
            )
        }
        _ => {
            return Err(invalid(
                "an MCP server must use stdio or Streamable HTTP, and not SSE",
            ));
        }
    };
    Ok(setup.set_unrecorded(&["ext", "mcp", "servers", &name], entry))
}
