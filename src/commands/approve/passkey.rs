//! `approve keygen --passkey`.

use super::keygen::Args;
use crate::commands::pinned::approvers_in_force;
use crate::commands::signer::SignerArgs;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::approval::{Approver, Approvers};
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::view::{self, ViewError, errand};

const ACT: &str = "approve keygen --passkey";

pub fn enrol(ui: &mut Ui, args: &Args, home: &Home) -> Result<(), CommandError> {
    let (own, in_force) = (Approvers::of_user(home)?, approvers_in_force(home, None)?);
    // Where the user has pinned nobody, a config's approvers are asked, or anyone could make themselves the first.
    let pinned = if own.is_empty() { &in_force } else { &own };
    let person = args.approver.clone().map_or_else(|| only_person(pinned), Ok)?;
    let owner = pinned.0.iter().find(|pin| pin.person() == person.as_str() || pin.actor_id == person);
    let name = match owner {
        Some(owner) => pinned.name_for_passkey(owner.person()),
        None => Some(person),
    };
    let name = name.ok_or_else(|| CommandError::failed("that name is too long to add a passkey to"))?;
    let local = || view::local_origin(args.port.unwrap_or(view::DEFAULT_PORT));
    let origin = args.public_url.clone().map_or_else(local, Ok)?;

    // It gets its owner's authority, so nobody else can agree to it.
    let (sponsor, sponsors) = match owner {
        Some(owner) => {
            let keys = pinned.0.iter().filter(|pin| pin.person() == owner.person()).cloned().collect();
            let approver = args.key.is_none().then(|| owner.actor_id.clone());
            (SignerArgs { approver, key: args.key.clone() }, Approvers(keys))
        }
        None => (SignerArgs::sponsor(home, pinned, args.key.clone()), pinned.clone()),
    };
    sponsor.consent(home, &sponsors, ACT, Digest::of(format!("{name} {origin}")))?;

    let tell = |link: &str| ui.note(format_args!("On the device that is to hold the passkey, open {link}"));
    let passkey = errand::enrol(home, (&origin, args.port), &name, tell).map_err(explain)?;
    let bare = Approver::new(name, passkey.into());
    let pin = match owner.cloned() {
        Some(owner) => Approver { actor_id: bare.actor_id, public_key: bare.public_key, ..owner },
        None => bare,
    };
    if Approvers::of_user(home)? != own {
        return Err(CommandError::failed("the pinned keys changed meanwhile, so nothing was pinned")
            .hint("run this again"));
    }
    Approvers([&own.0[..], std::slice::from_ref(&pin)].concat()).save_for_user(home)?;
    if !args.format.json {
        let name = &pin.actor_id;
        ui.note(if in_force == own {
            format!("Pinned the passkey as {name}, wherever a config pins no key. A config pins it with:")
        } else {
            format!("The config here pins its own keys. For {name} to count, add this to its `approvals.authorized_keys`:")
        });
    }
    Ok(ui.json(&pin)?)
}

fn only_person(pinned: &Approvers) -> Result<ActorId, CommandError> {
    let only = pinned.0.first().filter(|first| pinned.0.iter().all(|pin| pin.person() == first.person()));
    only.map(|pin| pin.actor_id.clone())
        .ok_or_else(|| CommandError::new(Exit::Usage, "whose passkey is it?").hint("add `--approver NAME`"))
}

fn explain(error: ViewError) -> CommandError {
    match error {
        ViewError::Listen { .. } => CommandError::failed(error)
            .hint("end what has that port, or start `lodestar view` there with the same address; `--port` names another"),
        _ => CommandError::failed(error),
    }
}
