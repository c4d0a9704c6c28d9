use std::path::PathBuf;

use super::guard::exporting::Exporting;
use super::guard::serving::bound_logs;
use super::{CommandError, Ui};
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::model::{ActorId, Ceiling, ProjectId, Scope, Sensitivity, SessionId};
use crate::runtime::{Gate, serve};

#[derive(clap::Subcommand)]
pub enum Command {
    Gate(Args),
}

/// Judge and record a program's tool calls, as lines of JSON on stdin and stdout
///
/// The Python and TypeScript packages start this themselves.
#[derive(clap::Args)]
pub struct Args {
    /// The rules [default: your config and the project's, or else the built-in profile]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The session to start or continue [default: the config's, or a new one]
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    /// The project that the session is kept under
    #[arg(short, long, value_name = "ID")]
    project: Option<ProjectId>,
    /// Who the log says made the calls
    #[arg(long, value_name = "ID")]
    actor: Option<ActorId>,
    /// Where logs go
    #[arg(short, long, value_name = "DIR")]
    log_root: Option<PathBuf>,
    /// What the session's actions and beliefs belong to, such as user:ann
    #[arg(long, value_name = "LEVEL:NAME", value_parser = super::memory::locate::scope)]
    scope: Option<Scope>,
    /// How sensitive they are
    #[arg(long, value_name = "LEVEL", value_parser = super::words::sensitivity())]
    sensitivity: Option<Sensitivity>,
    /// In place of any config: run calls up to this level, hold L4, and deny the rest
    #[arg(long, value_name = "0-3", value_parser = ceiling, conflicts_with = "config")]
    auto_approve_up_to: Option<Ceiling>,
    /// Let the program answer holds as this approver, with a key that is pinned for this run
    #[arg(long, value_name = "NAME")]
    resolver: Option<ActorId>,
    /// Sign its answers with this key, which has no passphrase [default: a new key]
    #[arg(long, value_name = "FILE", requires = "resolver")]
    resolver_key: Option<PathBuf>,
}

pub fn run(ui: &mut Ui, Command::Gate(args): Command) -> Result<(), CommandError> {
    let mut setup = args.setup()?;
    let resolver = args.resolver.map(|id| resolver(&setup, id, args.resolver_key)).transpose()?;
    let _exporting = Exporting::start(ui, &mut setup)?;
    bound_logs(ui, &setup);
    Ok(serve(Gate::open(setup, resolver)?)?)
}

impl Args {
    fn setup(&self) -> Result<Setup, CommandError> {
        let setup = match self.auto_approve_up_to {
            Some(ceiling) => {
                let home = Home::from_env()?;
                let project = Project::here(&home)?;
                Setup::unconfigured(home, project)?.with_ceiling(ceiling)
            }
            None => Setup::load(self.config.as_deref())?,
        };
        let log_root = self.log_root.as_ref().map(std::path::absolute).transpose()?;
        let (session, project, actor) = (self.session.clone(), self.project.clone(), self.actor.clone());
        let (scope, sensitivity) = (self.scope.clone(), self.sensitivity);
        Ok(setup.adjusted(move |config| {
            config.session_id = session.clone().or(config.session_id.take());
            config.project_id = project.clone().or(config.project_id.take());
            config.actor_id = actor.clone().or(config.actor_id.take());
            config.log_root = log_root.clone().or(config.log_root.take());
            config.default_scope = scope.clone().or(config.default_scope.take());
            config.default_sensitivity = sensitivity.unwrap_or(config.default_sensitivity);
        }))
    }
}

/// Only the first key that is pinned for a name counts, so another's answers would all be rejected.
fn resolver(setup: &Setup, id: ActorId, file: Option<PathBuf>) -> Result<Signer, CommandError> {
    let key = file.map_or_else(|| Ok(PrivateKey::generate()), |file| PrivateKey::read(&file))?;
    let pins = setup.config.approvals.pinned(&setup.home).unwrap_or_default();
    if pins.get(&id).is_some_and(|pin| pin.public_key != key.public()) {
        let hint = "give `--resolver` another name, or that approver's key with `--resolver-key`";
        return Err(CommandError::failed(format!("another key is pinned for {id}")).hint(hint));
    }
    Ok(Signer { id, key })
}

fn ceiling(text: &str) -> Result<Ceiling, String> {
    let level: i64 = text.parse().map_err(|_| "give a level from 0 to 3")?;
    Ceiling::try_from(level).map_err(|error| error.to_string())
}
