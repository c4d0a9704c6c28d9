use serde::Serialize;
use serde_json::Value;

use super::TeamArgs;
use crate::commands::progress::during;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::model::Sensitivity;
use crate::core::util::text::count;
use crate::team::SCHEMA_VERSION;

/// Say whether the team's database answers and the mirror keeps up. Exits 1 if not
///
/// Like anything that connects, it creates or upgrades the tables if its role may.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Status {
    database: String,
    encrypted: bool,
    /// Absent if the database cannot be used.
    schema_version: Option<i32>,
    sensitivity_ceiling: Sensitivity,
    /// Absent if none is running.
    mirror_pid: Option<u32>,
    /// Sessions that are running, or that have not wholly arrived.
    sessions_enrolled: usize,
    trouble: Option<String>,
    /// This machine's entry for `trusted_hosts`.
    host: Value,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let team = args.team.team()?;
    let (checked, mirror_pid) = (during("Connecting", || team.check()), team.mirror_pid());
    let status = Status {
        database: team.address.to_string(),
        encrypted: team.address.is_encrypted(),
        schema_version: checked.is_ok().then_some(SCHEMA_VERSION),
        sensitivity_ceiling: team.config.sensitivity_ceiling,
        mirror_pid,
        sessions_enrolled: team.outbox()?.len(),
        trouble: checked
            .err()
            .map(|error| error.to_string())
            .or(team.trouble().filter(|_| mirror_pid.is_some())),
        host: serde_json::to_value(team.host()?.pin()).map_err(CommandError::failed)?,
    };
    ui.show(args.format, &status, |ui, status| {
        let tls = if status.encrypted { "TLS" } else { "no TLS" };
        let schema =
            status.schema_version.map(|version| format!(", schema version {version}")).unwrap_or_default();
        let mirror = match (status.mirror_pid, count(status.sessions_enrolled, "session")) {
            (Some(pid), sessions) => format!("process {pid}, following {sessions}"),
            (None, _) if status.sessions_enrolled == 0 => "idle; everything has been sent".to_owned(),
            (None, sessions) => {
                format!("not running; `lodestar team sync` sends what is left of {sessions}")
            }
        };
        ui.fields([
            ("database", format!("{} ({tls}{schema})", status.database)),
            ("ceiling", status.sensitivity_ceiling.to_string()),
            ("mirror", mirror),
        ])?;
        ui.fields(status.trouble.clone().map(|trouble| ("trouble", trouble)))?;
        ui.line(format_args!("\nThis machine's entry for `trusted_hosts`:\n{}", status.host))
    })?;
    status.trouble.map_or(Ok(()), |_| Err(CommandError::quiet(Exit::Failed)))
}
