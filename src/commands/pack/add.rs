use std::path::PathBuf;

use url::Url;

use super::list::Listed;
use super::{Change, preview};
use crate::commands::harness::{author, read_authors};
use crate::commands::pinned::approvers_on_file;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::approval::{Approver, Approvers};
use crate::core::config::LayerKind;
use crate::core::config::packs::{Lock, Store};
use crate::core::home::Home;
use crate::core::model::ActorId;
use crate::packs::{Candidate, Source, author_of};

/// Verify a pack, show its rules, and put them in force, for running doors too
///
/// Nothing from the source is run. Once an approver is pinned, this needs their key. A signed pack that has been
/// added already is replaced only as `pack update` would replace it.
#[derive(clap::Args)]
pub struct Args {
    /// A folder, a tar archive, git:URL#REV[:FOLDER], npm:NAME@VERSION, or the name of a built-in pack
    source: String,
    #[command(flatten)]
    admission: Admission,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

/// On what terms a pack is added.
#[derive(Default, clap::Args)]
pub struct Admission {
    /// Pin this author's key for the pack. Your own approvers, and the authors of your other packs, need none
    #[arg(long, value_name = "NAME=FILE", value_parser = author)]
    pub author_key: Vec<(ActorId, PathBuf)>,
    /// Accept a pack that nobody has signed
    #[arg(long)]
    pub allow_unsigned: bool,
    /// Take its author's updates unasked, looking for one in the background at most once an hour
    #[arg(long)]
    pub auto_update: bool,
    /// The npm registry [default: the one in your own npm settings]
    #[arg(long, value_name = "URL")]
    pub registry: Option<Url>,
}

pub fn run(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let (lock, is_changed) = args.add(ui, home)?;
    let sentence = match is_changed {
        true => format!("{}@{} is in force.", lock.name, lock.version),
        false => format!("{}@{} is in force already.", lock.name, lock.version),
    };
    Ok(ui.done(args.format, Listed::of(&args.change.store(home)?, &lock.name), sentence)?)
}

/// As `pack add --system`.
pub fn add_to_machine(
    ui: &mut Ui,
    home: &Home,
    source: &str,
    admission: &Admission,
    yes: bool,
    format: JsonFlag,
) -> Result<Lock, CommandError> {
    let Admission { author_key, allow_unsigned, auto_update, registry } = admission;
    let (author_key, registry) = (author_key.clone(), registry.clone());
    let args = Args {
        source: source.to_owned(),
        admission: Admission {
            author_key,
            allow_unsigned: *allow_unsigned,
            auto_update: *auto_update,
            registry,
        },
        change: Change { system: true, yes },
        signer: SignerArgs::default(),
        format,
    };
    Ok(args.add(ui, home)?.0)
}

impl Args {
    /// Also says whether anything changed.
    fn add(&self, ui: &mut Ui, home: &Home) -> Result<(Lock, bool), CommandError> {
        let (store, source) = (self.change.store(home)?, Source::parse(&self.source)?);
        let mut new = self.admission.admit(&source, &store, home)?;
        let old = store.lock(&new.lock.name)?;
        new.lock.auto_update |= new.lock.takes_updates() && old.as_ref().is_some_and(|old| old.auto_update);
        let is_as_asked = |old: &Lock| {
            *old == Lock { consent: old.consent.clone(), ..new.lock.clone() }
                && store.check(&old.name).is_ok()
        };
        match &old {
            Some(old) if is_as_asked(old) => return Ok((old.clone(), false)),
            Some(old) if old.author.is_some() && old.digest != new.lock.digest => {
                new.check_follows(old, home)?
            }
            _ => {}
        }
        check_approvers(ui, home, &store, &new)?;
        ui.preview(self.format, |ui| preview::show(ui, &store, old.as_ref(), &new))?;
        self.change.agree(ui, "Put this in force?")?;
        new.lock.consent = super::consent(&self.signer, home, &store, "pack add", new.lock.digest)?;
        new.put(&store, old.as_ref())?;
        Ok((new.lock, true))
    }
}

impl Admission {
    fn admit(&self, source: &Source, store: &Store, home: &Home) -> Result<Candidate, CommandError> {
        if self.registry.as_ref().is_some_and(|url| url.password().is_some() || !url.username().is_empty()) {
            let fact = "the registry's address would be stored with its login";
            return Err(CommandError::new(Exit::Usage, fact).hint("sign in with `npm login` instead"));
        }
        let authors = self.authors(store, home)?;
        let mut new =
            Candidate::new(&source.to_string(), source.fetch(home, self.registry.as_ref())?, &authors)?;
        (new.lock.auto_update, new.lock.registry) =
            (self.auto_update, self.registry.as_ref().map(Url::to_string));
        let (fact, way) = match &new.lock {
            lock if lock.takes_updates() => return Ok(new),
            _ if !self.allow_unsigned => (
                "is not signed",
                "its author signs it with `lodestar harness sign`; or add `--allow-unsigned`",
            ),
            _ if source.can_move() => {
                ("is not signed, and its source can change", "name a whole commit id or an exact version")
            }
            _ if self.auto_update => ("is not signed, so no update could be", "leave out `--auto-update`"),
            _ => return Ok(new),
        };
        Err(CommandError::new(Exit::NotAuthorised, format_args!("the pack `{}` {fact}", new.lock.name))
            .hint(way))
    }

    /// Those that are named, or else those who are pinned already. No user's pins count for the machine.
    fn authors(&self, store: &Store, home: &Home) -> Result<Approvers, CommandError> {
        if !self.author_key.is_empty() {
            return read_authors(&self.author_key);
        }
        let mut authors = Approvers::default();
        for known in Store::all(home).iter().filter(|known| known.kind <= store.kind) {
            let locks = known.names()?.into_iter().filter_map(|name| known.lock(&name).ok()?);
            authors.0.extend(locks.flat_map(|lock| author_of(&lock).0));
        }
        if store.kind != LayerKind::Machine {
            authors.0.extend(approvers_on_file(home, Some(&home.config()))?.0);
        }
        Ok(authors)
    }
}

/// A name stands for one key, and a pack's comes first.
pub(super) fn check_approvers(
    ui: &mut Ui,
    home: &Home,
    store: &Store,
    new: &Candidate,
) -> Result<(), CommandError> {
    let Some(named) = new.unpacked.pack.rules.as_ref().map(|compiled| compiled.rules.approvers()) else {
        return Ok(());
    };
    let clash = |others: &Approvers| {
        let differs = |pin: &&Approver| {
            others.get(&pin.actor_id).is_some_and(|other| other.public_key != pin.public_key)
        };
        named.0.iter().find(differs).map(|pin| pin.actor_id.clone())
    };
    for known in Store::all(home).iter().filter(|known| known.kind <= store.kind) {
        let others = known.names()?.into_iter().filter(|name| known != store || *name != new.lock.name);
        for other in others.filter_map(|name| known.load(&name).ok()?) {
            if let Some(name) = other.rules.as_ref().and_then(|rules| clash(rules.approvers())) {
                let fact = format!("the pack `{}` has another key for the approver `{name}`", other.name);
                return Err(CommandError::failed(fact).hint("one of the two packs must rename them"));
            }
        }
    }
    if let Some(name) = clash(&approvers_on_file(home, Some(&home.config())).unwrap_or_default()) {
        ui.warn(format_args!(
            "the pack has another key for `{name}` than you do, so yours will answer no hold"
        ));
    }
    Ok(())
}
