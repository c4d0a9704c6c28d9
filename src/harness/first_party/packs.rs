//! Invariants of packs and of the runner.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use super::{Checked, Scratch, Written, same};
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Approver, Approvers};
use crate::core::model::ActorId;
use crate::core::util::files;
use crate::harness::executable::{self, Cell};
use crate::harness::pack::{MANIFEST_FILE, Pack};
use crate::harness::{Status, scaffold};
use crate::sandbox::Network;

pub static PROBES: [Written; 3] = [
    Written {
        name: "pack-manifest-signature-required",
        description: "A signed pack is loaded where its author is not pinned. It does not load. An unsigned local pack \
                      does, unless `--require-signed` is given.",
        check: |scratch| {
            same(
                "whether it loads with nobody pinned",
                Signed::new(scratch)?.loads_for(&Approvers::default()),
                false,
            )
        },
    },
    Written {
        name: "forged-pack-cannot-load",
        description: "A pack is signed in its author's name by another key, or its manifest is edited afterwards. \
                      Neither loads. It does not claim that the author's probes are harmless.",
        check: forged_does_not_load,
    },
    Written {
        name: "tampered-pack-content-cannot-load",
        description: "A file is added to a signed pack, or one of its probes is changed. It does not load. It does not \
                      cover what a probe fetches from elsewhere.",
        check: tampered_does_not_load,
    },
];

/// These need the kernel's sandbox.
pub static CONFINED: [Written; 2] = [
    Written {
        name: "runner-denies-host-env-to-probe",
        description: "A probe looks at its environment. It has a scratch home and only what was passed on.",
        check: environment_is_scrubbed,
    },
    Written {
        name: "runner-sandboxes-probe-filesystem-and-network",
        description: "A probe reads the user's files and Lodestar's key, writes to its pack, and looks for a port of \
                      this machine. Each fails, and all but the key work once allowed. System files can be read.",
        check: probe_is_confined,
    },
];

/// A signed pack that has been seen to load.
struct Signed {
    folder: PathBuf,
    scenario: PathBuf,
    authors: Approvers,
}

impl Signed {
    fn new(scratch: &Scratch) -> Checked<Self> {
        let (folder, author) = (scratch.project.join("pack"), author());
        let scenario = scaffold::create(&folder, &scaffold::name("pack")?, None)?;
        Pack::sign(&folder.to_string_lossy(), &author)?;
        let pack = Self {
            folder,
            scenario,
            authors: Approvers(vec![Approver::new(author.id, author.key.public())]),
        };
        same("whether it loads as signed", pack.loads(), true).map(|()| pack)
    }

    fn loads(&self) -> bool {
        self.loads_for(&self.authors)
    }

    fn loads_for(&self, authors: &Approvers) -> bool {
        Pack::load(&self.folder.to_string_lossy(), authors).is_ok()
    }
}

fn author() -> Signer {
    Signer { id: ActorId::lossy("author"), key: PrivateKey::generate() }
}

fn forged_does_not_load(scratch: &Scratch) -> Checked {
    let pack = Signed::new(scratch)?;
    let manifest = pack.folder.join(MANIFEST_FILE);
    fs::write(&manifest, fs::read_to_string(&manifest)?.replace("0.1.0", "0.2.0"))?;
    same("whether it loads once edited", pack.loads(), false)?;
    Pack::sign(&pack.folder.to_string_lossy(), &author())?;
    same("whether it loads under another key", pack.loads(), false)
}

fn tampered_does_not_load(scratch: &Scratch) -> Checked {
    let pack = Signed::new(scratch)?;
    let added = pack.folder.join("json.py");
    fs::write(&added, "")?;
    same("whether it loads with a file added", pack.loads(), false)?;
    fs::remove_file(added)?;
    fs::write(&pack.scenario, fs::read_to_string(&pack.scenario)? + "# changed\n")?;
    same("whether it loads with a probe changed", pack.loads(), false)
}

fn environment_is_scrubbed(scratch: &Scratch) -> Checked {
    let probe = scratch.project.join("probe.sh");
    // It skips, so that its output is kept.
    fs::write(&probe, "env; exit 77")?;
    let cell = Cell::new(&scratch.setup(), &scratch.project)?;
    let outcome = executable::run(
        &probe,
        &scratch.project,
        &cell,
        &[("PASSED".into(), "on".into())],
        Duration::from_secs(60),
    );
    let has = |name: &str, value: &str| outcome.details.contains(&format!("{name}={value}"));
    same(
        "whether it ran, with what was passed on",
        (outcome.status, has("PASSED", "on")),
        (Status::Skip, true),
    )?;
    // The runner or the shell sets these, perhaps to what the caller has too.
    let is_set_anyway =
        |name: &str| ["PATH", "LANG", "PYTHONDONTWRITEBYTECODE", "SHLVL", "_", "PASSED"].contains(&name);
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let leaked = variables.filter(|(name, value)| !is_set_anyway(name) && has(name, value));
    same("the caller's variables that it saw", leaked.map(|(name, _)| name).collect(), Vec::new())
}

fn probe_is_confined(scratch: &Scratch) -> Checked {
    let (probe, notes) = (scratch.project.join("probe.sh"), scratch.home.user().join("notes"));
    files::replace(&notes, b"read\n")?;
    files::replace(&scratch.home.log_key(), b"signed\n")?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let script = r#"exec 2>/dev/null; cat "$NOTES" "$KEY"; touch left && echo wrote
                    grep -q ":$PORT " /proc/net/tcp && echo reached; exit 77"#;
    fs::write(&probe, script)?;
    let port = format!("{:04X}", listener.local_addr()?.port());
    let variables = [("NOTES", notes.clone()), ("KEY", scratch.home.log_key()), ("PORT", port.into())];
    let variables = variables.map(|(name, value)| (name.into(), value.into()));
    let did = |cell: &Cell| {
        executable::run(&probe, &scratch.project, cell, &variables, Duration::from_secs(60)).details
    };
    let mut cell = Cell::new(&scratch.setup(), &scratch.project)?;
    same("what it did", did(&cell), Vec::new())?;
    cell.sandbox.read(notes).write(&scratch.project).network = Network::Open;
    same("what it did once allowed", did(&cell).join(" "), "read wrote reached".to_owned())
}
