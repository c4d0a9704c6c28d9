use serde_json::json;

use super::standing::{live, shelves};
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::by_prefix;
use crate::core::model::Time;
use crate::core::text;

/// End a standing grant now. This only tightens, so it needs no key
#[derive(clap::Args)]
pub struct Args {
    /// The grant's id, or a unique prefix of it
    #[arg(required_unless_present = "all")]
    grant: Option<String>,
    /// End every standing grant
    #[arg(long, conflicts_with = "grant")]
    all: bool,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let shelves = shelves(&args.logs, &home)?;
    let mut ids: Vec<_> = live(&shelves)?.into_iter().map(|grant| grant.body.id).collect();
    ids.sort();
    ids.dedup();
    if let Some(typed) = &args.grant {
        ids = vec![by_prefix("standing grant", typed, ids, |id| id.as_str())?];
    }
    for shelf in &shelves {
        let chosen = shelf.live(Time::now())?.into_iter().filter(|grant| ids.contains(&grant.body.id));
        chosen.into_iter().try_for_each(|grant| shelf.revoke(&grant))?;
    }
    let grants = text::count(ids.len(), "standing grant");
    Ok(ui.done(args.format, json!({"revoked": ids}), format_args!("Revoked {grants}."))?)
}
