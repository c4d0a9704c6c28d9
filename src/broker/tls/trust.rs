//! The roots that the user trusts. The broker verifies hosts by them, and programs inside get them together
//! with the sandbox's authority.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;

use super::{Authority, java};
use crate::broker::credentials::User;
use crate::core::util::document::Document;
use crate::core::util::paths;
use crate::net;
use crate::sandbox::Sandbox;

/// Inside the sandbox.
pub const ALL_ROOTS: &str = "/run/lodestar/given/roots.pem";
const EXTRA_ROOTS: &str = "/run/lodestar/given/extra-roots.pem";
const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

pub struct Trust {
    /// The system's and the user's own, as PEM.
    roots: String,
    /// `SSL_CERT_DIR`, which programs inside read for themselves.
    folders: Vec<PathBuf>,
    client: OnceLock<Result<Arc<ClientConfig>, String>>,
}

impl Trust {
    /// `named` are the files that the user's tools are set to trust.
    pub fn of(user: &User, named: &[PathBuf]) -> Self {
        let variables = ["replaces", "overrides", "adds"].into_iter().flat_map(listed);
        let files = system_files().into_iter().chain(variables.filter_map(|name| user.path(name)));
        let folders = user.variable("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths).collect();
        Self { roots: certificates(files.chain(named.iter().cloned())), folders, client: OnceLock::new() }
    }

    /// Has every usual runtime in `sandbox` trust these roots and `authority`. Nothing outside is changed.
    pub fn give(&self, authority: &Authority, user: &User, sandbox: &mut Sandbox) {
        let own = authority.issuer.pem();
        // The system's own files serve a program whose environment has been cleared.
        let places = system_files().into_iter().chain([ALL_ROOTS.into()]).collect();
        sandbox.give(places, format!("{own}{}", self.roots).into());
        let extra = certificates(listed("adds").filter_map(|name| user.path(name)));
        sandbox.give(vec![EXTRA_ROOTS.into()], format!("{own}{extra}").into());
        let overridden = listed("overrides").filter(|name| user.path(name).is_some_and(|it| it.is_file()));
        listed("replaces").chain(overridden).for_each(|name| sandbox.set(name, ALL_ROOTS));
        listed("adds").for_each(|name| sandbox.set(name, EXTRA_ROOTS));
        for (path, store) in java::stores_with(authority.issuer.der(), user) {
            sandbox.give(vec![path], store);
        }
    }

    /// TLS that verifies a host by these roots. They are parsed when it is first asked for.
    pub fn client(&self) -> io::Result<Arc<ClientConfig>> {
        let make = || {
            let in_folder = |folder: &PathBuf| rustls_native_certs::load_certs_from_paths(None, Some(folder));
            let roots = CertificateDer::pem_slice_iter(self.roots.as_bytes()).flatten();
            let roots = roots.chain(self.folders.iter().flat_map(|folder| in_folder(folder).certs));
            net::http::trusting(roots).map(Arc::new).map_err(|error| error.to_string())
        };
        self.client.get_or_init(make).clone().map_err(io::Error::other)
    }
}

fn listed(kind: &'static str) -> impl Iterator<Item = &'static str> {
    include_str!("trust.txt").lines().filter_map(move |line| line.strip_prefix(kind)?.strip_prefix(' '))
}

fn system_files() -> Vec<PathBuf> {
    real_files(listed("system").map(PathBuf::from))
}

/// Those that exist, each once.
pub(super) fn real_files(named: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    let present = named.filter(|path| path.is_file()).map(|path| paths::real(&path));
    present.filter(|path| seen.insert(path.clone())).collect()
}

/// Each certificate once, and nothing else: a PEM file may hold a private key as well.
fn certificates(files: impl Iterator<Item = PathBuf>) -> String {
    let read = |path: &Path| Document::text_if_ordinary(path);
    let texts: Vec<_> = real_files(files).iter().filter_map(|path| read(path)).collect();
    let blocks = texts.iter().flat_map(|text| text.split(BEGIN).skip(1));
    let mut seen = HashSet::new();
    let digits = blocks.filter_map(|block| Some(block.split_once(END)?.0));
    let digits = digits.filter(|digits| !digits.contains('-') && seen.insert(*digits));
    digits.flat_map(|digits| [BEGIN, digits, END, "\n"]).collect()
}

#[test]
fn only_certificates_are_taken_from_a_file_and_each_once() {
    let folder = tempfile::tempdir().unwrap();
    let (path, one) = (folder.path().join("own.pem"), format!("{BEGIN}\nAAAA\n{END}\n"));
    let key = "-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n";
    std::fs::write(&path, format!("\u{feff}# ours\n{one}{key}{one}{BEGIN}\n{key}{END}")).unwrap();
    assert_eq!(certificates([path, folder.path().join("missing")].into_iter()), one);
}
