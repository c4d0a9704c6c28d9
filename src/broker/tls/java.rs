//! Java reads no variable for its roots, only a key store, so the sandbox is given that store with one more.

use std::path::PathBuf;

use memchr::memmem;
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};

use super::trust::real_files;
use crate::broker::credentials::User;
use crate::core::util::paths;

const SYSTEM_STORES: [&str; 2] = ["/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"];
/// From a Java's home folder.
const OWN_STORES: [&str; 2] = ["lib/security/cacerts", "jre/lib/security/cacerts"];

const JKS_HEAD: &[u8] = b"\xfe\xed\xfe\xed\0\0\0\x02";
const JKS_TRUSTED: u32 = 2;
/// What a certificate follows in a JKS store, before four bytes of length.
const JKS_CERTIFICATE: &[u8] = b"\0\x05X.509";
/// The same in a PKCS #12 store: the identifier of `x509Certificate`, before two headers of four bytes.
const PKCS12_CERTIFICATE: &[u8] = b"\x06\x0a\x2a\x86\x48\x86\xf7\x0d\x01\x09\x16\x01";
/// The format's checksum is over the password that every Java ships with, in UTF-16, and a fixed phrase.
const CHECKSUM_START: &[u8] = b"\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";

/// The stores of the system, of `JAVA_HOME` and of the `java` on `PATH`, each with `root` added. One that is
/// encrypted is left as it is.
pub fn stores_with(root: &[u8], user: &User) -> Vec<(PathBuf, Vec<u8>)> {
    let search = user.variable("PATH").into_iter().flat_map(std::env::split_paths);
    let program = search.map(|folder| folder.join("java")).find(|path| path.is_file());
    let installed = program.and_then(|path| paths::real(&path).ancestors().nth(2).map(PathBuf::from));
    let homes = user.path("JAVA_HOME").into_iter().chain(installed);
    let stores = homes.flat_map(|home| OWN_STORES.map(|store| home.join(store)));
    let extended = |path: PathBuf| {
        let store = std::fs::read(&path).ok()?;
        let roots = certificates(&store);
        (!roots.is_empty()).then(|| (path, jks(&[&[root], roots.as_slice()].concat())))
    };
    real_files(stores.chain(SYSTEM_STORES.map(PathBuf::from))).into_iter().filter_map(extended).collect()
}

pub fn certificates(store: &[u8]) -> Vec<&[u8]> {
    let (mark, gap) =
        if store.starts_with(JKS_HEAD) { (JKS_CERTIFICATE, 4) } else { (PKCS12_CERTIFICATE, 8) };
    let at = |start: usize| match store.get(start + mark.len() + gap..)? {
        rest @ [0x30, 0x82, high, low, ..] => rest.get(..4 + usize::from(u16::from_be_bytes([*high, *low]))),
        _ => None,
    };
    memmem::find_iter(store, mark).filter_map(at).collect()
}

/// Every version of Java reads this format.
fn jks(roots: &[&[u8]]) -> Vec<u8> {
    let length = |count: usize| u32::try_from(count).unwrap_or_default().to_be_bytes();
    let mut store = [JKS_HEAD, &length(roots.len())].concat();
    for (number, root) in roots.iter().enumerate() {
        let (alias, date) = (format!("\0\x09root{number:05}"), [0; 8]);
        let entry: [&[u8]; 6] =
            [&JKS_TRUSTED.to_be_bytes(), alias.as_bytes(), &date, JKS_CERTIFICATE, &length(root.len()), root];
        entry.into_iter().for_each(|part| store.extend_from_slice(part));
    }
    let mut checksum = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    checksum.update(CHECKSUM_START);
    checksum.update(&store);
    store.extend_from_slice(checksum.finish().as_ref());
    store
}

#[test]
fn a_store_gives_back_its_certificates_and_a_cut_one_those_that_are_whole() {
    let roots = [1, 2].map(|byte| [b"\x30\x82\x01\x00".as_slice(), &[byte; 256]].concat());
    let roots = roots.each_ref().map(Vec::as_slice);
    let store = jks(&roots);
    assert_eq!(certificates(&store), roots);
    assert!((0..store.len()).all(|end| roots.starts_with(&certificates(&store[..end]))));
    let bag = [PKCS12_CERTIFICATE, b"\xa0\x82\x01\x08\x04\x82\x01\x04", roots[0]].concat();
    assert_eq!(certificates(&bag), [roots[0]]);
}
