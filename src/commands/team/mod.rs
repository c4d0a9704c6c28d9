mod join;
mod orders;
mod reading;
mod status;
mod sync;

use std::path::PathBuf;
use std::sync::Arc;

pub use orders::Orders;
pub use reading::{add_followed, post_answers};

use super::{CommandError, Exit, Ui};
use crate::core::approval::Approvers;
use crate::core::config::{Postgres, Setup};
use crate::core::home::Home;
use crate::team::orders::commanders;
use crate::team::{Enrolment, Joined, Team};

#[derive(clap::Subcommand)]
pub enum Command {
    Join(join::Args),
    Leave(join::LeaveArgs),
    Status(status::Args),
    Sync(sync::Args),
    /// The background sender, which doors start
    #[command(hide = true)]
    Mirror,
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::Join(args) => join::run(ui, &args),
        Command::Leave(args) => join::leave(ui, &args),
        Command::Status(args) => status::run(ui, &args),
        Command::Sync(args) => sync::run(ui, &args),
        Command::Mirror => Ok(Enrolment::obey(std::io::stdin(), Home::from_env()?)?),
    }
}

#[derive(Default, clap::Args)]
pub struct TeamArgs {
    /// The config whose `persistence` names the database [default: the project's own, or else the team last joined]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// With no config: the variable that has the connection string
    #[arg(long, value_name = "VARIABLE", conflicts_with = "config", value_parser = Postgres::in_variable)]
    url_env: Option<Postgres>,
}

impl TeamArgs {
    fn find(&self) -> Result<Postgres, CommandError> {
        if let Some(config) = &self.url_env {
            return Ok(config.clone());
        }
        let setup = Setup::load(self.config.as_deref())?;
        let joined =
            Joined::latest(&setup.home)?.filter(|_| self.config.is_none()).map(|joined| joined.config);
        setup.config.persistence.postgres().cloned().or(joined).ok_or_else(|| {
            CommandError::new(Exit::NotFound, "no team's database is set up here").hint(
                r#"add "persistence": {"backend": "postgres", "connection_string_env": "LODESTAR_DATABASE"} to the config, or use `--config` or `--url-env`"#,
            )
        })
    }

    /// Whose orders count here.
    fn commanders(&self) -> Result<Approvers, CommandError> {
        let setup = Setup::load(self.config.as_deref())?;
        Ok(commanders(&setup.packs, &setup.config.approvals.authorized_keys.or_of_user(&setup.home)?.0))
    }

    fn team(&self) -> Result<Arc<Team>, CommandError> {
        Ok(Team::of(&self.find()?, &Home::from_env()?, Team::PATIENT)?)
    }
}
