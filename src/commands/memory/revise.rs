//! Every move that a person makes.

use super::locate::{Located, MemoryArgs};
use super::show;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::firewall::memory::lifecycle::Trust;
use crate::core::log::event::{Move, Revised};
use crate::core::model::belief::{Belief, Freshness, Position, Retrieval, Security, Truth};
use crate::core::util::text::count;

pub const PROMOTED: [Position; 3] = [
    Position::Truth(Truth::Supported),
    Position::Retrieval(Retrieval::Normal),
    Position::Freshness(Freshness::Fresh),
];

#[derive(clap::Args)]
pub struct Args {
    /// The belief's id, or a unique prefix of it
    belief: String,
    /// Why, for the belief's history
    #[arg(short, long, default_value = "no reason was given", hide_default_value = true)]
    reason: String,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    format: JsonFlag,
}

/// Make any other legal move. One that raises trust needs an approver's key
#[derive(clap::Args)]
pub struct MoveArgs {
    #[command(flatten)]
    pub belief: Args,
    /// Where to
    #[arg(value_name = "STATE", value_parser = super::position())]
    pub to: Position,
}

pub fn run(ui: &mut Ui, args: &Args, to: &[Position]) -> Result<(), CommandError> {
    let located = args.memory.locate()?;
    let memory = located.open(ui)?;
    let before = memory.find(&args.belief)?;
    let mut session = located.session()?;
    if let Some(proposal) = memory.propose(&before, to, session.screen().text(&args.reason).into_owned())? {
        let revised = match proposal.trust {
            Trust::Lowered => Revised { body: proposal.body, signature: None },
            Trust::Raised => {
                let revised = sign(ui, args, &located, &before, proposal.body)?;
                memory.check_signature(&revised)?;
                revised
            }
        };
        session.beliefs().revise(revised)?;
    }
    super::locate::finish(&mut session)?;
    let after = located.open(ui)?.find(&before.id.to_string())?;
    Ok(ui.show(args.format, &after, |ui, after| {
        let verb = if after.axes == before.axes { "was already" } else { "is now" };
        ui.line(format_args!("{} {verb} {}.", after.id.short(), after.axes))?;
        if to == PROMOTED && after.axes.security != Security::Clean {
            ui.note(format_args!("No agent is given it while it is {}.", after.axes.security));
        }
        if after.flag().is_some() && !after.decisions.is_empty() {
            let decisions = count(after.decisions.len(), "decision");
            ui.line(format_args!("That flags {decisions}; `lodestar memory decisions` lists them."))?;
        }
        Ok(())
    })?)
}

/// A person at a terminal sees the whole claim before signing for it.
fn sign(
    ui: &mut Ui,
    args: &Args,
    located: &Located,
    belief: &Belief,
    body: Move,
) -> Result<Revised, CommandError> {
    if located.approvers.is_empty() {
        return Err(CommandError::new(
            Exit::NotAuthorised,
            "this raises trust, and no approver is pinned to sign for it",
        )
        .hint(
            "`lodestar approve keygen --approver NAME` pins one; `--config FILE` names a config that does",
        ));
    }
    if ui.can_prompt() && !args.format.json {
        show::render(ui, belief)?;
        let to: Vec<_> = body.to.iter().map(ToString::to_string).collect();
        if !ui.confirm(&format!("Sign that this is {}?", to.join(" and ")))? {
            return Err(CommandError::failed("nothing was signed"));
        }
    }
    let signed = args.signer.signer(&located.setup.home, &located.approvers)?.sign(body)?;
    Ok(Revised { body: signed.body, signature: Some(signed.signature) })
}
