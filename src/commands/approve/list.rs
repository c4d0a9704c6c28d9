use super::lookup::recent;
use super::request::RequestView;
use super::standing;
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;

/// List the calls that are waiting for a decision
#[derive(clap::Args)]
pub struct Args {
    /// List the standing grants instead, with how often each was used
    #[arg(long)]
    standing: bool,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    if args.standing {
        let grants = standing::list(ui, &args.logs, &home)?;
        return Ok(ui.show(args.format, &grants, |ui, grants| match grants.as_slice() {
            [] => ui.line("No grant is standing."),
            grants => grants.iter().try_for_each(|it| standing::render(ui, &it.grant, Some(&it.usage))),
        })?);
    }
    let mut requests = Vec::new();
    for pending in recent(ui, &args.logs, &home, None)?.pending {
        match RequestView::of(&pending) {
            Ok(request) => requests.push(request),
            Err(error) => ui.warn(format_args!("request {} cannot be shown: {error}", pending.id())),
        }
    }
    if requests.is_empty() {
        args.logs.warn_if_none_fit(ui, &home)?;
    }
    Ok(ui.show(args.format, &requests, |ui, requests| {
        if requests.is_empty() {
            return ui.line("Nothing is waiting for a decision.");
        }
        let (stale, live): (Vec<_>, Vec<_>) = requests.iter().partition(|request| request.is_stale);
        for request in live.iter().chain(&stale) {
            request.render_call(ui)?;
            ui.line("")?;
        }
        if stale.len() > 1 {
            ui.line(format_args!("No agent waits for {} of these; `lodestar approve revoke --stale` clears them.", stale.len()))?;
        }
        ui.line("Decide with `lodestar approve grant ID` or `lodestar approve deny ID`; a few digits of the id will do.")
    })?)
}
