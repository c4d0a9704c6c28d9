//! What `--team` does, in `guard stop`, `guard resume` and `approve revoke`.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::TeamArgs;
use crate::commands::progress::during;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::approval::Approvers;
use crate::core::log::by_prefix;
use crate::core::model::RequestId;
use crate::core::util::text::count;
use crate::team::Team;
use crate::team::mirror::Mirror;
use crate::team::orders::{Act, keys_of};

/// An approver's line to the team of the project in the working folder, or else the one last joined.
pub struct Orders<'a> {
    team: Arc<Team>,
    commanders: Approvers,
    signer: &'a SignerArgs,
    format: JsonFlag,
}

impl<'a> Orders<'a> {
    pub fn open(signer: &'a SignerArgs, format: JsonFlag) -> Result<Self, CommandError> {
        let args = TeamArgs::default();
        let (team, commanders) = (args.team()?, args.commanders()?);
        during("Connecting", || team.check_same())
            .map_err(|error| CommandError::from(error).hint("nothing was signed or sent"))?;
        Ok(Self { team, commanders, signer, format })
    }

    pub fn stop(&self, ui: &mut Ui, reason: Option<String>) -> Result<(), CommandError> {
        self.give(ui, Act::Stop { reason }, json!({"stopped": true}), "a stop")
    }

    pub fn resume(&self, ui: &mut Ui) -> Result<(), CommandError> {
        match self.team.resumption(&keys_of(&self.commanders))? {
            Some(act) => self.give(ui, act, json!({"released": true}), "the end of the stop"),
            None => {
                Ok(ui.done(self.format, json!({"released": false}), "The team's kill switch was not on.")?)
            }
        }
    }

    /// The grant whose id starts as `typed`, among the team's and those `here`; or else every grant.
    pub fn revoke(
        &self,
        ui: &mut Ui,
        typed: Option<&str>,
        mut here: BTreeSet<RequestId>,
    ) -> Result<(), CommandError> {
        let Some(typed) = typed else {
            return self.give(ui, Act::RevokeAll, json!({"all": true}), "the revocation of every grant");
        };
        here.extend(self.team.requests_starting(typed)?);
        let grant = by_prefix("grant", typed, here, |id| id.as_str())?;
        let (said, what) = (json!({"revoked": [&grant]}), format!("the revocation of {grant}"));
        self.give(ui, Act::Revoke { grant }, said, &what)
    }

    /// An order that no machine is known to take is not sent: it would lie in wait for one that pins its key.
    fn give(&self, ui: &mut Ui, act: Act, mut said: Value, what: &str) -> Result<(), CommandError> {
        let signer = self.signer.signer(&self.team.home, &self.commanders)?;
        let members = self.team.members()?;
        let obeying = self.team.obeying(&members, &signer.key.public())?;
        if obeying == 0 {
            let why =
                format_args!("{what} was not sent, since no machine is known to take {}'s orders", signer.id);
            return Err(CommandError::new(Exit::NotAuthorised, why)
                .hint("sign with a key that the team's pack or config pins"));
        }
        self.team.give(&signer, act)?;
        Mirror::new(Arc::clone(&self.team))?.attend(&keys_of(&self.commanders))?;
        if let Some(said) = said.as_object_mut() {
            said.extend([("machines".into(), members.len().into()), ("obeying".into(), obeying.into())]);
        }
        let sentence = format!(
            "Sent {what}. {}'s key is pinned on {obeying} of {}; each obeys as it next hears from the \
             database. `lodestar team status` shows which are stopped.",
            signer.id,
            count(members.len(), "machine")
        );
        Ok(ui.done(self.format, said, sentence)?)
    }
}
