//! `sslmode` and `sslrootcert`, as libpq means them.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::fault::Fault;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The files of a client's certificate and of its key.
type Identity = Option<(PathBuf, PathBuf)>;

#[derive(Clone)]
pub(super) struct Tls {
    pub mode: Mode,
    roots: Roots,
    identity: Identity,
}

#[derive(Clone)]
enum Roots {
    None,
    File(PathBuf),
    System,
}

impl Tls {
    pub fn new(
        mode: Option<&str>,
        roots: Option<PathBuf>,
        identity: Identity,
    ) -> Result<Self, String> {
        let mode = match mode {
            Some("disable") => Mode::Disable,
            Some("allow") => Mode::Allow,
            None | Some("prefer") => Mode::Prefer,
            Some("require") => Mode::Require,
            Some("verify-ca" | "verify-full") if roots.is_none() => {
                return Err("this `sslmode` needs `sslrootcert`: a file, or `system`".into());
            }
            Some("verify-ca") => Mode::VerifyCa,
            Some("verify-full") => Mode::VerifyFull,
            _ => {
                let known = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(format!("`sslmode` is {known}"));
            }
        };
        let roots = roots.map_or(Roots::None, Roots::File);
        Ok(Self {
            mode,
            roots,
            identity,
        })
    }

    /// Anyone can get a certificate from a public authority, so its name has to be checked.
    pub fn of_system(mode: Option<&str>, identity: Identity) -> Result<Self, String> {
        if mode.is_some_and(|mode| mode != "verify-full") {
            return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
        }
        Ok(Self {
            mode: Mode::VerifyFull,
            roots: Roots::System,
            identity,
        })
    }

    /// How to connect, and how else if the server refuses that.
    pub fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            _ => (SslMode::Require, None),
        }
    }

    /// Reads the files anew, so that a renewed certificate needs no restart.
    pub fn connector(&self) -> Result<MakeRustlsConnect, Fault> {
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let is_used = self.mode != Mode::Disable;
        let own = |trusted| Verifier {
            trusted,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let failed = |error: Error| Fault::Other(format!("cannot set up TLS: {error}"));
        let verifier: Arc<dyn ServerCertVerifier> = match &self.roots {
            Roots::System if is_used => {
                Arc::new(rustls_platform_verifier::Verifier::new(provider.clone()).map_err(failed)?)
            }
            Roots::File(path) if is_used => Arc::new(own(Some(certificates(path)?))),
            _ => Arc::new(own(None)),
        };
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder
            .with_safe_default_protocol_versions()
            .map_err(failed)?;
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        Ok(MakeRustlsConnect::new(match &self.identity {
            Some((chain, key)) if is_used => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|why| unreadable(key, why))?;
                builder
                    .with_client_auth_cert(certificates(chain)?, key)
                    .map_err(failed)?
            }
            _ => builder.with_no_client_auth(),
        }))
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Fault> {
    let text = tenon_text::read(path).map_err(|why| unreadable(path, why))?;
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    match all.map_err(|why| unreadable(path, why))? {
        none if none.is_empty() => Err(unreadable(path, "it has no PEM certificate")),
        all => Ok(all),
    }
}

fn unreadable(path: &Path, why: impl Display) -> Fault {
    Fault::Other(format!("cannot read {}: {why}", path.display()))
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else {
            return Ok(ServerCertVerified::assertion());
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let parsed = ParsedCertificate::try_from(certificate)?;
        let all = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, all) {
            // `openssl req -x509` marks a certificate as an authority's, which rustls does not
            // take from a server. Its dates have been checked by then.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if trusted.iter().any(|root| root[..] == certificate[..]) => {}
            checked => checked?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
