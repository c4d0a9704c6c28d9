//! Git from inside a sandbox, with no credential in there. Over HTTP the broker reads git's requests.
//! Everything else comes from a stand-in for the program that git would start.
//!
//! | Files | Job |
//! |---|---|
//! | `http`, `lfs` | Requests over HTTP |
//! | `stand_in`, `job` | Inside, and what it sends out |
//! | `ssh`, `folder`, `signing`, `programs` | Outside, for a stand-in |
//! | `push` | From a push's bytes to its permit, by way of the rest |

mod diffstat;
mod folder;
mod history;
mod http;
mod id;
pub mod job;
mod lfs;
mod object;
mod packet;
mod programs;
mod push;
mod remotes;
mod request;
mod secrets;
mod signing;
mod ssh;
pub mod stand_in;
mod store;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use http::{is_for_git, pushed_to};
pub use remotes::{Remote, Remotes};
use serde_json::{Value, json};
#[cfg(not(public_only))]
pub use {object::read_every_way, request::Request};

use super::Door;
use crate::core::config::{Enclosure, Setup};
use crate::core::model::hosts::{Host, HostClass};
use crate::core::model::{EffectTool, Refusal};
use crate::core::util::files::{self, At as _, FileError};
use crate::core::util::git::GitError;
use crate::core::util::remote::Address;
use crate::core::util::{locked, paths};
use crate::sandbox::bridge::GitServer;
use crate::sandbox::{self, OuterEnd, Sandbox, Serving};
use job::{Ended, Job, Service, Task};
use programs::Caller;

const HTTPS: u16 = 443;
/// No push is looked at for this long, so an older folder is one that a killed process left.
const ABANDONED: Duration = Duration::from_secs(24 * 60 * 60);

/// What serves git for one sandbox.
pub struct Server {
    remotes: Arc<Remotes>,
    /// The git folders of the project's remotes on this machine. They are frozen inside.
    folders: Vec<PathBuf>,
    /// The other repositories that a person has let this sandbox read.
    borrowed: Mutex<Vec<Address>>,
    /// This machine's ports on which a server inside has been shown.
    shown: Mutex<BTreeSet<u16>>,
    tickets: lfs::Tickets,
    project: PathBuf,
    scratch: PathBuf,
}

/// Why a request cannot be judged or carried out.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0} is malformed")]
    Malformed(&'static str),
    #[error("it is cut short")]
    CutShort,
    #[error("it is past the limit of {0}")]
    Limit(String),
    #[error("the sandbox does not allow {0}")]
    Unsupported(String),
    #[error("the object {0} is damaged; `git fsck` says more")]
    Damaged(id::Id),
    #[error("`{0}` cannot be started outside the sandbox: {1}")]
    NotRun(String, io::Error),
    #[error(
        "the user's program did not answer; if their key needs a passphrase, they can add it to their agent"
    )]
    Unanswered,
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Only a refusal is on record already.
enum Stop {
    Fault(Fault),
    Refused(Box<Refusal>),
}

impl Server {
    /// Puts the stand-ins in `sandbox`. A remote in a folder that it could write to is frozen, so that a
    /// push is the only way to change one.
    pub fn prepare(sandbox: &mut Sandbox, setup: &Setup, remotes: Arc<Remotes>) -> io::Result<Arc<Self>> {
        stand_in::place(sandbox, &setup.places.project)?;
        let project = setup.places.project.clone();
        let (own, folders) =
            (folder::repository(&project), remotes.folders().filter_map(|it| folder::repository(&it)));
        let is_other =
            |folder: &PathBuf| !folder.starts_with(paths::real(&project)) && Some(folder) != own.as_ref();
        let folders: Vec<_> = folders.filter(is_other).collect();
        for folder in &folders {
            sandbox.freeze(folder);
        }
        let (borrowed, shown, tickets) = Default::default();
        Ok(Arc::new(Self {
            remotes,
            folders,
            borrowed,
            shown,
            tickets,
            project,
            scratch: setup.home.git_scratch(),
        }))
    }

    /// Has the bridge hand it the stand-ins' jobs, until the result is dropped at the sandbox's end.
    pub fn serve(self: &Arc<Self>, door: Door, outer_end: &mut OuterEnd) -> Serving {
        struct Closing(Arc<Remotes>);
        impl Drop for Closing {
            fn drop(&mut self) {
                self.0.close();
            }
        }
        let (server, enclosure) = (Arc::clone(self), outer_end.enclosure.clone());
        outer_end.git_server = Some(GitServer(Box::new(move |caller, job, streams| {
            server.serve_job(door.for_caller(caller, sandbox::peer(caller))?, &enclosure, job, streams)
        })));
        Box::new(Closing(Arc::clone(&self.remotes)))
    }

    /// Returns what the stand-in is to print and exit with.
    fn serve_job(
        &self,
        door: Door,
        enclosure: &Enclosure,
        job: Value,
        streams: Vec<OwnedFd>,
    ) -> io::Result<Value> {
        let Job { task, folder, is_version_2 } = serde_json::from_value(job)?;
        let streams = <[_; 3]>::try_from(streams).map_err(|_| io::ErrorKind::InvalidInput)?.map(File::from);
        let [.., errors] = &streams;
        let door = door.with_errors(errors.try_clone()?);
        let caller = Caller { server: self, door, enclosure, folder: &folder, is_version_2, streams };
        let tool =
            |service: &Service| if *service == Service::Push { EffectTool::Push } else { EffectTool::Read };
        let (tool, done) = match &task {
            Task::Ssh(to, service) => (tool(service), caller.ssh(to, *service)),
            Task::Folder(path, service) => (tool(service), caller.folder(path, *service)),
            Task::Sign { format, key, payload } => (EffectTool::Sign, caller.sign(*format, key, payload)),
            Task::Verify { format, check, signature, payload } => {
                (EffectTool::Sign, caller.verify(*format, check, signature, payload))
            }
        };
        let refused = |stop: Stop| format!("{}\n", stop.recorded(&caller.door, tool)).into_bytes();
        let ended =
            done.unwrap_or_else(|stop| Ended { code: 128, errors: refused(stop), ..Ended::default() });
        Ok(serde_json::to_value(ended)?)
    }

    /// Whether git may speak HTTP there, so that connections must be read.
    pub fn reads(&self, host: &Host, port: u16) -> bool {
        let is_there = |address: &Address| {
            let is_its_port = matches!(address, Address::Http(_)) && address.port() == Some(port);
            (is_its_port || port == HTTPS) && address.host().and_then(Host::parse).as_ref() == Some(host)
        };
        // A command could add its own server on this machine as a remote, and be sent a credential.
        let is_own_server = || host.class() == HostClass::Loopback && locked(&self.shown).contains(&port);
        let is_added = || !is_own_server() && self.remotes.listed_now().any(|it| is_there(&it));
        self.remotes.all().iter().any(|remote| is_there(&remote.address))
            || self.tickets.are_for(host, port)
            || is_added()
    }

    /// A server inside is now reached on this port of the machine.
    pub fn note_shown(&self, port: u16) {
        locked(&self.shown).insert(port);
    }

    fn is_lent(&self, repository: &Address) -> bool {
        self.remotes.find(repository).is_some()
            || locked(&self.borrowed).iter().any(|it| it.is_same_repository(repository))
    }

    /// Has the gate judge reading a repository with the user's credential. It holds one that is not the
    /// project's. A push starts by reading the remote's refs.
    fn may_read(&self, door: &Door, repository: &Address, is_for_push: bool) -> Result<(), Box<Refusal>> {
        let (address, is_lent) = (repository.to_string(), self.is_lent(repository));
        let summary = match (is_lent, is_for_push) {
            (true, _) => format!("read {address} as the user"),
            (false, false) => {
                format!("read {address} as the user, though it is not one of the project's remotes")
            }
            (false, true) => {
                format!("read {address} as the user, in order to push to it; the push is judged apart")
            }
        };
        let tool = if is_lent { EffectTool::Read } else { EffectTool::Borrow };
        door.ask_once(tool, &json!({"summary": summary, "address": address}))?;
        if !is_lent {
            locked(&self.borrowed).push(repository.clone());
            self.remotes.accept(repository);
        }
        Ok(())
    }

    /// A new folder under the home, since the sandbox may share the temporary one.
    fn scratch(&self) -> Result<tempfile::TempDir, FileError> {
        for old in files::list(&self.scratch)? {
            let age = old.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            let _ = age.filter(|age| *age > ABANDONED).map(|_| fs::remove_dir_all(old));
        }
        files::create_folder(&self.scratch)?;
        tempfile::Builder::new().prefix("job-").tempdir_in(&self.scratch).at("write in", &self.scratch)
    }
}

impl Stop {
    fn recorded(self, door: &Door, tool: EffectTool) -> Box<Refusal> {
        match self {
            Self::Fault(fault) => door.refuse(tool, &fault.to_string()),
            Self::Refused(refusal) => refusal,
        }
    }
}

impl<F: Into<Fault>> From<F> for Stop {
    fn from(fault: F) -> Self {
        Self::Fault(fault.into())
    }
}

impl From<Box<Refusal>> for Stop {
    fn from(refusal: Box<Refusal>) -> Self {
        Self::Refused(refusal)
    }
}
