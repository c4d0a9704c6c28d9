//! The one way out to the network: how certificates are checked, which proxy is used, and how long
//! a connection may take. No redirect is followed and no request is repeated unless a caller does it.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;
use url::Url;

const CONNECT: Duration = Duration::from_secs(10);
/// The whole of one request by a [`blocking`] client.
const REQUEST: Duration = Duration::from_secs(30);
/// Servers commonly close an idle connection after five seconds, and a request that meets the
/// closing cannot be told from one that was received.
pub const IDLE: Duration = Duration::from_secs(4);
/// Agents' clients take a company's certificates from here, so Lodestar in their place does too.
const EXTRA_ROOTS: &str = "NODE_EXTRA_CA_CERTS";

/// What went wrong, in words that hold no URL, since one may carry a credential.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct HttpError(String);

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        Self(if error.is_timeout() { "there was no answer in time".to_owned() } else { cause(&error) })
    }
}

/// The deepest reason for a request's failure.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    let cause =
        std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string();
    if !cause.contains("UnknownIssuer") {
        return cause;
    }
    "its certificate is not from a trusted authority; to trust one, name its file in SSL_CERT_FILE".to_owned()
}

#[expect(deprecated, reason = "the post-quantum provider is a C build that takes minutes")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// TLS that trusts these roots and no others.
pub fn trusting(all: impl IntoIterator<Item = CertificateDer<'static>>) -> Result<ClientConfig, HttpError> {
    let (mut config, mut roots) = (tls()?, RootCertStore::empty());
    roots.add_parsable_certificates(all);
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
    config.dangerous().set_certificate_verifier(verifier.map_err(|why| HttpError(why.to_string()))?);
    Ok(config)
}

/// TLS that trusts the platform's roots, which `SSL_CERT_FILE` and `SSL_CERT_DIR` replace.
pub fn tls() -> Result<ClientConfig, HttpError> {
    let provider = provider();
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| HttpError(error.to_string()))?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(Roots(provider))).with_no_client_auth())
}

/// PEM files that take the place of the platform's roots, and that identify this client.
#[derive(Clone, Default)]
pub struct Certificates {
    pub roots: Option<PathBuf>,
    /// A certificate chain, and its private key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Certificates {
    /// As [`tls`], with these files.
    pub fn tls(&self) -> Result<ClientConfig, HttpError> {
        let unusable =
            |path: &Path, why: &dyn Error| HttpError(format!("cannot use {}: {why}", path.display()));
        let read = |path: &Path| {
            let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            all.map_err(|why| unusable(path, &why))
        };
        let mut config = match &self.roots {
            Some(path) => trusting(read(path)?).map_err(|why| unusable(path, &why))?,
            None => tls()?,
        };
        let provider = provider();
        if let Some((chain, path)) = &self.identity {
            let key = PrivateKeyDer::from_pem_file(path).map_err(|why| unusable(path, &why))?;
            let key = provider.key_provider.load_private_key(key).map_err(|why| unusable(path, &why))?;
            let identity = CertifiedKey::new(read(chain)?, key);
            match identity.keys_match() {
                // `openssl x509 -req` makes version 1, which servers take and rustls cannot look into.
                Ok(()) | Err(rustls::Error::InvalidCertificate(_)) => {}
                Err(why) => return Err(unusable(chain, &why)),
            }
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        Ok(config)
    }
}

/// A client for requests to `url`'s host, with no limit on how long an answer may take.
pub fn client(url: &Url) -> Result<reqwest::Client, HttpError> {
    Ok(builder(url)?.build()?)
}

/// As [`client`], but the host is not looked up: it is at one of `addresses`.
pub fn client_at(url: &Url, addresses: &[IpAddr]) -> Result<reqwest::Client, HttpError> {
    let port = url.port_or_known_default().unwrap_or_default();
    let places: Vec<_> = addresses.iter().map(|address| SocketAddr::new(*address, port)).collect();
    Ok(builder(url)?.resolve_to_addrs(url.host_str().unwrap_or_default(), &places).build()?)
}

/// As [`client`], for synchronous code, with a limit on each request. It starts a thread, and must not be
/// made, used or dropped inside an async runtime.
pub fn blocking(url: &Url) -> Result<reqwest::blocking::Client, HttpError> {
    blocking_with(url, tls()?)
}

/// As [`blocking`], with other certificates.
pub fn blocking_with(url: &Url, tls: ClientConfig) -> Result<reqwest::blocking::Client, HttpError> {
    let builder = builder(url)?.tls_backend_preconfigured(tls);
    Ok(reqwest::blocking::ClientBuilder::from(builder).timeout(REQUEST).build()?)
}

fn builder(url: &Url) -> Result<reqwest::ClientBuilder, HttpError> {
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls()?)
        .user_agent(concat!("lodestar/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT)
        .pool_idle_timeout(IDLE);
    // `HTTP_PROXY` would get in clear what was meant for this machine.
    Ok(if is_loopback(url) { builder.no_proxy() } else { builder })
}

/// Whether a request certainly stays on this machine.
pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(|host| is_loopback_host(host.trim_matches(['[', ']'])))
}

/// Whether a name or an address certainly means this machine.
pub fn is_loopback_host(host: &str) -> bool {
    host == "localhost"
        || host.parse().is_ok_and(|address: std::net::IpAddr| address.to_canonical().is_loopback())
}

/// Whether a credential sent there is kept from others on the network.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// The platform's verifier, loaded at the first handshake: that takes milliseconds, and fails on a
/// machine with no certificates, neither of which should touch plain HTTP.
#[derive(Debug)]
struct Roots(Arc<CryptoProvider>);

impl Roots {
    fn load(&self) -> Result<Verifier, rustls::Error> {
        let file = std::env::var_os(EXTRA_ROOTS).and_then(|path| CertificateDer::pem_file_iter(path).ok());
        Verifier::new_with_extra_roots(file.into_iter().flatten().flatten(), Arc::clone(&self.0))
    }
}

impl ServerCertVerifier for Roots {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        static LOADED: OnceLock<Result<Verifier, rustls::Error>> = OnceLock::new();
        let verifier = LOADED.get_or_init(|| self.load()).as_ref().map_err(Clone::clone)?;
        verifier.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_pinned_client_goes_to_the_address_that_it_was_given() {
        // `localhost` does not resolve to this one.
        let listener = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
        let place = listener.local_addr().unwrap();
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            assert!(std::io::Read::read(&mut stream, &mut [0; 1024]).unwrap() > 0);
            std::io::Write::write_all(&mut stream, b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
        });
        let url: Url = format!("http://localhost:{}/", place.port()).parse().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let answer =
            runtime.block_on(async { client_at(&url, &[place.ip()]).unwrap().get(url.clone()).send().await });
        assert_eq!(answer.unwrap().remote_addr(), Some(place));
        server.join().unwrap();
    }

    #[test]
    fn only_tls_or_loopback_keeps_a_credential_private() {
        for (url, is_private) in [
            ("https://mcp.example.com/", true),
            ("http://localhost:1/", true),
            ("http://127.0.0.2/", true),
            ("http://[::ffff:127.0.0.1]/", true),
            ("http://localhost.example.com/", false),
            ("http://127.0.0.1@example.com/", false),
            ("ftp://localhost/", false),
        ] {
            assert_eq!(is_confidential(&url.parse().unwrap()), is_private, "{url}");
        }
    }
}
