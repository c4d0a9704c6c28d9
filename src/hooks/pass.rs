//! What a hook tells the process that starts a command. The hook has judged the call and gone before the
//! client runs it, so it leaves a pass, which is found by the client's process and the command's text.
//!
//! Passes are under Lodestar's folder, which no confined command can reach. One is spent by being taken,
//! and a command that finds none is confined. So only the text that was signed runs outside, and only once.

use std::fs;
use std::io::{Read as _, Write as _};
use std::os::fd::AsRawFd as _;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::PROBE_SESSION;
use crate::core::config::{ConfigError, Exemption, Project, Setup};
use crate::core::gate::Permitted;
use crate::core::home::Home;
use crate::core::model::{ActionId, Digest, SessionId};
use crate::core::util::files::{self, At as _, FileError};
use crate::core::util::lineage::Process;
use crate::core::util::{paths, repository};
use crate::sandbox::Bounds;

/// The pass that was last taken, which still tells whose conversation it is.
const LATEST: &str = "latest";
/// A client may ask its user before it runs a command, and never run it.
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
/// Less than any client waits for the hook that reports a conversation's end.
const ENDING: Duration = Duration::from_secs(1);
/// More processes than a client puts between itself and a command.
const MAX_ANCESTORS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass {
    pub conversation: Conversation,
    /// `None` for a command that no hook is known to have judged.
    pub action: Option<ActionId>,
    /// The folder in which it was signed to run outside the sandbox.
    pub outside_in: Option<PathBuf>,
    /// Whether the model sees nothing of its output before a hook reports its end.
    pub is_reported_whole: bool,
}

/// All that decides which sandbox a command runs in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    pub client: Process,
    pub session: SessionId,
    /// Where the client was started, and so where the rules are found.
    folder: PathBuf,
    named_config: Option<PathBuf>,
    /// With no project, the repository that the command is run in.
    pub repository: Option<PathBuf>,
    /// Of the sandbox's saved settings. When they change, later commands get a new sandbox.
    settings: Digest,
    pub is_exempt: bool,
    /// The limits of the client's own sandbox, which this one stands in for.
    pub bounds: Option<Bounds>,
    /// The process for whose one command the sandbox is made, and with which it ends.
    pub only_for: Option<Process>,
}

impl Conversation {
    /// `cwd` is where a command is to run.
    pub fn new(client: Process, session: SessionId, setup: &Setup, cwd: &Path) -> Self {
        let home = &setup.places.user_home;
        let is_work = |tree: &&Path| {
            let is_setting =
                tree.strip_prefix(home).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'));
            !setup.places.has_project() && !home.starts_with(tree) && !is_setting
        };
        Self {
            client,
            session,
            folder: setup.project.cwd.clone(),
            named_config: setup.named.clone(),
            repository: repository::tree_around(cwd).filter(is_work).map(Path::to_owned),
            settings: Digest::of(format!("{:?}", (&setup.config.sandbox, &setup.config.protect))),
            is_exempt: false,
            bounds: None,
            only_for: None,
        }
    }

    pub fn only_for(self, process: Process) -> Self {
        Self { only_for: Some(process), ..self }
    }

    /// Gives this process's command a sandbox of its own, as the client would have. Some of the folders
    /// that the client protects are there only while the command runs.
    pub fn bound(&mut self, bounds: Bounds) {
        (self.bounds, self.only_for) = (Some(bounds), Some(Process::this()));
    }

    /// Its rules. Whatever is recorded under them goes to its session.
    pub fn setup(&self, home: Home) -> Result<Setup, ConfigError> {
        let (project, session) = (Project::around(&self.folder, &home), self.session.clone());
        let setup = match &self.named_config {
            Some(path) => Setup::named(home, project, path),
            None => Setup::found(home, project),
        };
        Ok(setup?.adjusted(move |config| {
            config.session_id = Some(session.clone());
            if session.as_str().starts_with(PROBE_SESSION) {
                config.persistence = Default::default();
            }
        }))
    }

    /// The socket of the process that keeps its sandbox.
    pub fn socket(&self, home: &Home) -> Result<SocketPlace, FileError> {
        let name = format!("{}{}", socket_prefix(&self.session), Digest::of(format!("{self:?}")).short());
        Ok(SocketPlace { folder: open_folder(home, self.client)?, name })
    }

    /// Has the sandboxes of a conversation end, and waits a little for that. Each does when its socket has gone.
    pub fn end(home: &Home, client: Process, session: &SessionId) {
        let is_own = |path: &PathBuf| name_of(path).starts_with(&socket_prefix(session));
        for socket in files::list(&home.client(client)).unwrap_or_default().into_iter().filter(is_own) {
            // A host that is connected to looks at once, and the connection closes when it has left.
            let Ok(folder) = open_folder(home, client) else { return };
            let ending = SocketPlace { folder, name: format!("ending-{}", name_of(&socket)) };
            let host = fs::rename(&socket, ending.path()).and_then(|()| UnixStream::connect(ending.path()));
            let _ = fs::remove_file(ending.path());
            let _ = host
                .and_then(|mut host| host.set_read_timeout(Some(ENDING)).and_then(|()| host.read(&mut [0])));
        }
    }
}

pub struct SocketPlace {
    pub folder: fs::File,
    name: String,
}

impl SocketPlace {
    /// A socket's path must be short, so it goes by the open folder.
    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}/{}", self.folder.as_raw_fd(), self.name).into()
    }
}

fn socket_prefix(session: &SessionId) -> String {
    format!("socket-{}-", Digest::of(session.as_str()).short())
}

impl Pass {
    /// For any command of a conversation that has no pass of its own.
    pub fn general(conversation: Conversation) -> Self {
        Self { conversation, action: None, outside_in: None, is_reported_whole: false }
    }

    pub fn of(conversation: Conversation, call: &Permitted, is_reported_whole: bool) -> Self {
        let outside_in = call.cwd.as_deref().filter(|_| call.leaves_sandbox()).map(paths::real);
        Self { conversation, action: Some(call.action().clone()), outside_in, is_reported_whole }
    }

    /// `command` is the text that it is for, unless it is a general one.
    pub fn leave(&self, home: &Home, command: Option<&str>) -> Result<(), FileError> {
        let folder = home.client(self.conversation.client);
        open_folder(home, self.conversation.client)?;
        let name = match command.zip(self.action.as_ref()) {
            Some((command, action)) => format!("{}{action}", pass_prefix(command)),
            None => LATEST.to_owned(),
        };
        // No pass matters after a power cut, so none is synced.
        let mut file = tempfile::NamedTempFile::new_in(&folder).at("write in", &folder)?;
        file.write_all(&serde_json::to_vec(self).at("write in", &folder)?).at("write in", &folder)?;
        file.persist(folder.join(name)).map(drop).at("write in", &folder)
    }

    /// The pass for `command`, which this process was started to run. `session` is the conversation that
    /// the client names, if it does. The `client` is looked for among this process's ancestors, unless given.
    pub fn take(
        home: &Home,
        command: Option<&str>,
        session: Option<SessionId>,
        client: Option<Process>,
    ) -> Result<Self, ConfigError> {
        let folder = client.map(|client| home.client(client)).or_else(|| client_folder(home));
        if let Some(pass) = folder.map(|folder| Self::take_from(&folder, command)).transpose()?.flatten() {
            return Ok(pass);
        }
        // No hook has run for this client.
        let client = client.or_else(|| Process::starter("")).unwrap_or_else(Process::this);
        let setup = Setup::found(home.clone(), Project::here(home)?)?;
        let session = setup.fixed_session().or(session).unwrap_or_else(SessionId::random);
        let is_exempt = Exemption::covering(home, &setup.cwd).is_some();
        let pass = Self::general(Conversation {
            is_exempt,
            ..Conversation::new(client, session, &setup, &setup.cwd)
        });
        pass.leave(home, None)?;
        Ok(pass)
    }

    /// Whether a hook of `client` has left a pass for `command`.
    pub fn awaits(home: &Home, client: Process, command: &str) -> bool {
        let passes = files::list(&home.client(client)).unwrap_or_default();
        passes.iter().any(|path| name_of(path).starts_with(&pass_prefix(command)))
    }

    /// Whether this process descends from a client for which a hook has run.
    pub fn is_client_in_sight(home: &Home) -> bool {
        client_folder(home).is_some()
    }

    fn take_from(folder: &Path, command: Option<&str>) -> Result<Option<Self>, FileError> {
        let age = |path: &Path| Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default());
        let passes = files::list(folder)?.into_iter().filter(|path| name_of(path).starts_with("pass-"));
        let mut passes: Vec<_> = passes.filter_map(|path| Some((age(&path)?, path))).collect();
        passes.extract_if(.., |(age, _)| *age > LIFETIME).for_each(|(_, path)| drop(files::remove(&path)));
        passes.sort();
        let (own, latest) = (command.map(pass_prefix), folder.join(LATEST));
        for (_, path) in
            passes.iter().filter(|(_, path)| own.iter().any(|own| name_of(path).starts_with(own)))
        {
            // Of two commands with one text, only one can move it.
            if let Some(pass) = files::read_json(path)?.filter(|_| fs::rename(path, &latest).is_ok()) {
                return Ok(Some(pass));
            }
        }
        let others = [&latest].into_iter().chain(passes.iter().map(|(_, path)| path));
        let known = others.filter_map(|path| files::read_json::<Self>(path).ok()?).next();
        Ok(known.map(|pass| Self::general(pass.conversation)))
    }
}

/// The folder of the nearest of this process's ancestors that has one.
fn client_folder(home: &Home) -> Option<PathBuf> {
    let ancestors = std::iter::successors(Process::of(std::os::unix::process::parent_id()), |it| it.parent());
    ancestors.take(MAX_ANCESTORS).map(|it| home.client(it)).find(|folder| folder.is_dir())
}

fn pass_prefix(command: &str) -> String {
    format!("pass-{}-", Digest::of(command.trim()))
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// A client's folder. Making one clears away those of clients that have gone.
fn open_folder(home: &Home, client: Process) -> Result<fs::File, FileError> {
    let folder = home.client(client);
    if let Ok(open) = fs::File::open(&folder) {
        return Ok(open);
    }
    let is_alive = |other: &PathBuf| {
        let process = name_of(other).split('-').next().and_then(|pid| Process::of(pid.parse().ok()?));
        process.is_some_and(|process| home.client(process) == *other)
    };
    // A client in another container is not seen from here, so a folder that is in use is left.
    let is_old = |other: &PathBuf| {
        let changed = other.metadata().and_then(|meta| meta.modified());
        changed.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > LIFETIME))
    };
    for other in files::list(folder.parent().unwrap_or(&folder))? {
        if is_old(&other) && !is_alive(&other) {
            let _ = fs::remove_dir_all(other);
        }
    }
    files::create_folder(&folder)?;
    fs::File::open(&folder).at("open", &folder)
}
