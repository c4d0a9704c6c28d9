//! Which project's memory a command is about, and whose signatures count in it.

use std::path::PathBuf;

use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui, progress};
use crate::core::approval::Approvers;
use crate::core::config::Setup;
use crate::core::firewall::memory::Memory;
use crate::core::log::rules_of;
use crate::core::log::{self, Logs, Place};
use crate::core::model::{Door, Scope, SessionId};
use crate::core::session::Session;
use crate::core::util::paths;
use crate::team::Team;

#[derive(clap::Args)]
pub struct MemoryArgs {
    /// The config that names the project and pins its approvers [default: the project's own]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    logs: LogArgs,
}

pub struct Located {
    pub setup: Setup,
    /// The project's log of imports and moves.
    pub place: Place,
    pub approvers: Approvers,
}

impl MemoryArgs {
    pub fn of(logs: LogArgs) -> Self {
        Self { config: None, logs }
    }

    pub fn locate(&self) -> Result<Located, CommandError> {
        let setup = Setup::load(self.config.as_deref())?;
        let place = self.place(&setup)?;
        let mut approvers = setup.config.approvals.pinned(&setup.home)?;
        let mut scope = setup.config.default_scope.clone();
        // The project's doors may have been started with a config that this command was not told of.
        if !setup.has_own_config() {
            let logs = Logs::of(&place);
            let is_agents = |other: &Place| *other != place && log::is_own(other, &setup.home);
            if let Some(rules) = logs.sessions()?.into_iter().rfind(is_agents).as_ref().and_then(rules_of) {
                approvers = if approvers.is_empty() { rules.approvers } else { approvers };
                scope = Some(rules.scope);
            }
        }
        let Place { root, project, .. } = place.clone();
        let setup = setup.adjusted(move |config| {
            (config.log_root, config.project_id) = (Some(root.clone()), Some(project.clone()));
            config.default_scope.clone_from(&scope);
        });
        Ok(Located { setup, place, approvers })
    }

    pub fn open(&self, ui: &mut Ui) -> Result<Memory, CommandError> {
        let located = self.locate()?;
        self.logs.warn_if_none_fit(ui, &located.setup.home)?;
        located.open(ui)
    }

    /// The project that the flags and the config name if it has logs, or else the latest that fits
    /// the flags. With no flags that is never another folder's.
    fn place(&self, setup: &Setup) -> Result<Place, CommandError> {
        let LogArgs { project, log_root } = &self.logs;
        let named = Place {
            root: log_root
                .as_ref()
                .map_or_else(|| setup.log_root(), |root| paths::real(&setup.cwd.join(root))),
            project: project.clone().unwrap_or_else(|| setup.project_id()),
            session: SessionId::of_memory(),
        };
        let has_flags = project.is_some() || log_root.is_some();
        let is_given = setup.named.is_some() || setup.config.log_root.is_some();
        if (is_given && !has_flags) || !Logs::of(&named).sessions()?.is_empty() {
            return Ok(named);
        }
        let is_named = |place: &Place| setup.config.project_id.as_ref().is_none_or(|id| *id == place.project);
        let fits = |place: &Place| {
            has_flags || (setup.project.has_log_root(&setup.home, &place.root) && is_named(place))
        };
        let is_home = setup.places.project == setup.home.user() || setup.places.project.parent().is_none();
        let latest = self.logs.everywhere(&setup.home)?.sessions()?.into_iter().rfind(fits);
        let latest = latest.filter(|_| has_flags || !is_home);
        Ok(latest.map_or(named, |latest| Place { session: SessionId::of_memory(), ..latest }))
    }
}

impl Located {
    /// This machine's beliefs alone, with nothing said: for a press of Tab.
    pub fn open_quietly(&self) -> Result<Memory, CommandError> {
        Ok(Memory::open(&self.place, &self.setup.home, self.approvers.clone(), None)?)
    }

    pub fn open(&self, ui: &mut Ui) -> Result<Memory, CommandError> {
        let shared = self.setup.config.persistence.postgres();
        let store = shared.map(|config| {
            Team::of(config, &self.setup.home, Team::PATIENT)?
                .store(&self.place, self.setup.config.default_sensitivity)
        });
        let (home, approvers, store) = (&self.setup.home, self.approvers.clone(), store.transpose()?);
        let memory =
            progress::during("Indexing beliefs", || Memory::open(&self.place, home, approvers, store))?;
        memory.unread.iter().for_each(|error| ui.warn(format_args!("some beliefs are left out: {error}")));
        Ok(memory)
    }

    /// For recording an import or a move.
    pub fn session(&self) -> Result<Session, CommandError> {
        Ok(Session::open(self.setup.clone(), self.place.session.clone(), Door::Memory)?)
    }
}

/// Seals what a command recorded, and waits until the team has it.
pub fn finish(session: &mut Session) -> Result<(), CommandError> {
    session.idle();
    session.flush().map_err(|error| {
        CommandError::from(error)
            .hint("it is recorded here, and reaches other machines once `lodestar team sync` succeeds")
    })
}

/// `LEVEL:NAME`, as a scope is shown.
pub fn scope(typed: &str) -> Result<Scope, String> {
    let (level, identifier) = typed.split_once(':').ok_or("write it as LEVEL:NAME, such as user:alice")?;
    let level = serde_json::from_value(level.trim().to_lowercase().into());
    let level = level.map_err(|error| error.to_string().replace("variant", "level"))?;
    Ok(Scope { level, identifier: identifier.to_owned() })
}
