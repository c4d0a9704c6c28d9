use std::path::PathBuf;

use serde::Serialize;

use super::source::{ConfigArg, policy_file};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::model::ActorId;
use crate::core::util::text;

/// Check that a pinned key signed exactly this policy
#[derive(clap::Args)]
pub struct Args {
    /// The policy [default: the config's]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Verified<'a> {
    policy: String,
    signed_by: Option<&'a ActorId>,
    problem: Option<String>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let setup = args.config.draft(args.file.as_deref())?;
    let file = policy_file(&setup)?.path.display();
    let pinned = setup.config.approvals.authorized_keys.or_of_user(&setup.home)?;
    let (policy, outcome) = (setup.policy.label(), setup.policy.document().verify(&pinned));
    if args.format.json {
        let problem = outcome.as_ref().err().map(ToString::to_string);
        ui.json(&Verified { policy, signed_by: outcome.as_ref().ok().copied(), problem })?;
        return outcome.map(drop).map_err(|_| CommandError::quiet(Exit::Failed));
    }
    let signer = outcome.map_err(|why| CommandError::failed(format_args!("{file}: {why}")))?;
    Ok(ui.line(format_args!(
        "Policy {} is signed by {signer}, whose key is pinned.",
        text::one_line(&policy)
    ))?)
}
