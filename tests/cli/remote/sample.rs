//! A login as it is stored. Its tokens are the test issuer's.

use std::fs;
use std::path::Path;

use lodestar::internals::LoginStore;
use serde_json::{Value, json};

use super::issuer::{Issuer, access, log_in};
use crate::formats::{REFUSAL, check_part, copy, home, make_newer};
use crate::rig::Rig;

fn record(sample: &Path) {
    let (rig, issuer) = (Rig::new(), Issuer::start());
    log_in(&mut rig.command(&["guard", "login", &issuer.site.url()])).ok();
    copy(&home(&rig).logins(), sample, &|path| path.extension() == Some("json".as_ref()));
}

fn open(sample: &Path) {
    let rig = Rig::new();
    let home = home(&rig);
    copy(sample, &home.logins(), &|_| true);
    let file = fs::read_dir(home.logins()).unwrap().next().unwrap().unwrap().path();
    let stored: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let listed = LoginStore::all(&home).unwrap().remove(0);
    let found =
        LoginStore::new(&home, &listed.server, &listed.url).read().unwrap().expect("it is found by its URL");
    assert_eq!(json!(found), stored, "a field was dropped or misread");
    assert_eq!(stored["login"]["tokens"]["access"], access(1));
    assert_eq!(rig.run("guard login --json").json()[0]["standing"], "active");
    make_newer(&file);
    rig.run("guard login").exits(1, REFUSAL);
}

#[test]
fn every_sample_of_a_login_opens_whole() {
    check_part("logins", record, open);
}
