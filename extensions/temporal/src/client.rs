//! The connection, and a server's use of it.

use std::{error::Error, path::PathBuf, time::Duration};

use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, ConnectionOptions, TlsOptions, Url,
    WorkflowGetResultOptions, WorkflowStartOptions,
    errors::{ClientConnectError, WorkflowGetResultError, WorkflowStartError},
    tonic::{IntoRequest, Status},
};
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;
use tenon_core::async_trait;
use tenon_kit::serving::{Carrier, Job, Refusal, RefusalKind};

use crate::{
    Settings,
    workflow::{Assignment, TenonSession},
};

const CALL_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// A connection to Temporal, which reconnects by itself. As a [`Carrier`], it hands sessions to workers.
#[derive(Clone)]
pub struct Temporal {
    pub(crate) client: Client,
    pub(crate) settings: Settings,
}

/// The last of an error's causes, which is the one that says what happened.
pub(crate) fn cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    match error.downcast_ref::<Status>() {
        Some(status) => status.message().to_owned(),
        None => error.to_string(),
    }
}

fn unavailable(settings: &Settings, why: impl std::fmt::Display) -> Refusal {
    Refusal::of(
        RefusalKind::Unavailable,
        format!("cannot use Temporal at {}: {why}", settings.address),
    )
}

async fn with_timeout<T>(
    settings: &Settings,
    call: impl Future<Output = Result<T, String>>,
) -> Result<T, Refusal> {
    let answered = tokio::time::timeout(CALL_TIMEOUT, call).await;
    let answered = answered.unwrap_or_else(|_| Err("it does not answer".into()));
    answered.map_err(|why| unavailable(settings, why))
}

fn options(settings: &Settings) -> Result<ConnectionOptions, String> {
    settings.check().map_err(|error| error.to_string())?;
    if let (Some(name), None) = (&settings.api_key_env, &settings.api_key) {
        return Err(format!(
            "{name}, which `ext.temporal.api_key_env` names, is not set"
        ));
    }
    let read = |path: &Option<PathBuf>| {
        let read = |path: &PathBuf| {
            tenon_text::read_bytes(path, 4 << 20)
                .map_err(|error| format!("cannot read {}: {error}", path.display()))
        };
        path.as_ref().map(read).transpose()
    };
    let identity = read(&settings.cert_file)?.zip(read(&settings.key_file)?);
    let identity = identity.map(|(certificate, key)| {
        ClientTlsOptions::builder()
            .client_cert(certificate)
            .client_private_key(key)
            .build()
    });
    let tls = TlsOptions::builder()
        .maybe_server_root_ca_cert(read(&settings.ca_file)?)
        .maybe_domain(settings.server_name.clone())
        .maybe_client_tls_options(identity);
    let address = &settings.address;
    let is_encrypted = address.starts_with("https://") || settings.has_tls_keys();
    let host = address
        .split_once("://")
        .map_or(&**address, |(_, host)| host);
    let url = format!("http{}://{host}", if is_encrypted { "s" } else { "" });
    let url = Url::parse(&url).map_err(|error| format!("`ext.temporal.address`: {error}"))?;
    Ok(ConnectionOptions::new(url)
        .maybe_tls_options(is_encrypted.then(|| tls.build()))
        .maybe_api_key(settings.api_key.clone())
        .build())
}

impl Temporal {
    /// Connects, and checks that the namespace is there. Wrong settings are [`RefusalKind::Invalid`].
    pub async fn connect(settings: Settings) -> Result<Self, Refusal> {
        let options = options(&settings).map_err(|why| Refusal::of(RefusalKind::Invalid, why))?;
        let connecting = async {
            let namespace = settings.namespace.clone();
            let client = Client::connect(options, ClientOptions::new(&namespace).build()).await;
            let client = client.map_err(|error| match error {
                ClientConnectError::SystemInfoCallError(status) => cause(&status),
                error => cause(&error),
            })?;
            let asked = DescribeNamespaceRequest {
                namespace,
                ..Default::default()
            };
            let mut service = client.connection().workflow_service();
            let described = service.describe_namespace(asked.into_request()).await;
            described.map(|_| client).map_err(|status| cause(&status))
        };
        let client = with_timeout(&settings, connecting).await?;
        Ok(Self { client, settings })
    }
}

#[async_trait]
impl Carrier for Temporal {
    async fn carry(&self, job: &Job) -> Result<(), Refusal> {
        let settings = &self.settings;
        let queue = &self.settings.task_queue;
        let assignment = Assignment {
            job: job.clone(),
            heartbeat_timeout: settings.heartbeat_timeout,
        };
        loop {
            let starting = async {
                let options = WorkflowStartOptions::new(queue, format!("{queue}/{}", job.session));
                let started = self.client.signal_with_start_workflow(
                    TenonSession::run,
                    assignment.clone(),
                    TenonSession::wake,
                    assignment.clone(),
                    options.build(),
                );
                started
                    .await
                    .map_err(|error: WorkflowStartError| cause(&error))
            };
            let workflow = with_timeout(settings, starting).await?;
            return match workflow
                .get_result(WorkflowGetResultOptions::default())
                .await
            {
                Ok(None) => Ok(()),
                Ok(Some(refused)) => Err(Refusal::new(refused.status, refused.message)),
                // A Temporal that has restarted may have forgotten the workflow.
                Err(WorkflowGetResultError::Rpc(_) | WorkflowGetResultError::NotFound(_)) => {
                    tokio::time::sleep(RETRY_PAUSE).await;
                    continue;
                }
                Err(error) => Err(Refusal::of(
                    RefusalKind::Upstream,
                    format!("Temporal gave the session up: {error}"),
                )),
            };
        }
    }
}
