//! The certificates with which the broker answers in a host's place, and those by which it knows the host.

mod java;
mod trust;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

#[cfg(not(public_only))]
pub use java::certificates as roots_in_java_store;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::{CipherSuite, ServerConfig};
pub use trust::{ALL_ROOTS, Trust};

use crate::core::model::hosts::Host;
use crate::core::util::locked;
use crate::net;

/// The usual names of this machine.
pub const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Longer than a sandbox runs, and within what every client takes.
const LIFETIME_DAYS: u32 = 365;
const MAX_HOSTS: usize = 256;

/// The certificate authority of one sandbox. Its key exists only in this process's memory, and only that
/// sandbox is told to trust it.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    servers: Mutex<HashMap<Host, Arc<ServerConfig>>>,
}

impl Authority {
    pub fn new() -> io::Result<Self> {
        let mut own = params(&format!("Lodestar sandbox {:08x}", rand::random::<u32>()));
        own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = KeyPair::generate().and_then(|key| CertifiedIssuer::self_signed(own, key));
        Ok(Self { issuer: issuer.map_err(io::Error::other)?, servers: Mutex::default() })
    }

    /// TLS for one name. It offers only HTTP/1.1, so a connection cannot be shared between hosts.
    pub fn server(&self, host: &Host) -> io::Result<Arc<ServerConfig>> {
        let mut servers = locked(&self.servers);
        if let Some(server) = servers.get(host) {
            return Ok(Arc::clone(server));
        }
        if servers.len() >= MAX_HOSTS {
            servers.clear();
        }
        let server = Arc::new(self.issue(host).map_err(io::Error::other)?);
        servers.insert(host.clone(), Arc::clone(&server));
        Ok(server)
    }

    fn issue(&self, host: &Host) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        let mut leaf = params("Lodestar's broker");
        let names = if LOOPBACK.contains(&host.as_str()) {
            LOOPBACK.map(str::to_owned).into()
        } else {
            vec![host.to_string()]
        };
        leaf.subject_alt_names = CertificateParams::new(names)?.subject_alt_names;
        // Python's strict checks want each of these.
        leaf.is_ca = IsCa::ExplicitNoCa;
        leaf.use_authority_key_identifier_extension = true;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let chain = vec![leaf.signed_by(&key, &self.issuer)?.into()];
        // These bytes stay on the machine, so the quickest cipher is chosen.
        let mut provider = Arc::unwrap_or_clone(net::http::provider());
        provider.cipher_suites.sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
        let mut server = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        server.ignore_client_order = true;
        server.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(server)
    }
}

fn params(name: &str) -> CertificateParams {
    let (mut params, now) = (CertificateParams::default(), SystemTime::now());
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (now - DAY).into();
    params.not_after = (now + DAY * LIFETIME_DAYS).into();
    params
}
