//! Tool pinning. What a server says of a tool is read by the model as instructions, so it is kept
//! from first use, and a later change waits for a person.
//!
//! Each pin is a file of its own, so that many processes need no lock. A door that meets a change
//! leaves it beside the pin; `policy pins` leaves an acceptance beside that; and the door checks the
//! acceptance against its own approvers before it moves the pin.

mod lookalike;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::core::approval::signing::Signed;
use crate::core::approval::{Approvers, Consent};
use crate::core::home::Home;
use crate::core::model::{Digest, Pinnable, ProjectId};
use crate::core::util::files::{self, FileError, Format, Stamp, Unsynced};
use crate::core::util::json::Json;

/// What an approver's consent is for.
pub const ACT: &str = "policy pins";

const PIN: &str = "pin";
const CHANGE: &str = "change";
const ACCEPTANCE: &str = "acceptance";

/// One version of a definition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// Of the whole of it as the server gave it, whatever the order of its keys.
    pub digest: Digest,
    /// With any secret masked.
    pub shown: Json,
    /// The signs of injection in it.
    pub signs: Vec<String>,
}

/// The format's version is also that of the digest's formula.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pin {
    format: Format<1>,
    pub project: ProjectId,
    pub subject: Pinnable,
    pub definition: Definition,
    /// Another server's tool, pinned earlier, whose name this one could be taken for.
    pub resembles: Option<String>,
}

/// A definition that is not the pinned one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub pin: Pin,
    pub offered: Definition,
    /// The keys that the door's config pins. If there are none, the user's own count.
    pub approvers: Approvers,
}

#[derive(Serialize, Deserialize)]
struct Acceptance {
    #[serde(default)]
    format: Format<1>,
    change: Digest,
    consent: Option<Signed<Consent>>,
}

/// How a definition stands to its pin.
pub enum Standing {
    Pinned(Pin),
    /// It had changed, and the pin has just moved to it.
    Accepted(Pin, Option<Signed<Consent>>),
    Changed,
}

/// What the pins of one server's list share, so that each costs the same however long the list is.
#[derive(Default)]
pub struct Batch {
    /// The other servers' pins, by their letters.
    others: Option<HashMap<String, Vec<Entry>>>,
    unsynced: Unsynced,
}

impl Batch {
    /// Returns once its new pins would survive a power cut.
    pub fn finish(self) -> Result<(), FileError> {
        self.unsynced.sync()
    }
}

/// One project's pins.
pub struct Pins {
    folder: PathBuf,
    project: ProjectId,
}

impl Pins {
    /// `key` names the project's folder among the user's pins.
    pub fn new(home: &Home, project: ProjectId, key: &str) -> Self {
        Self { folder: home.pins().join(key), project }
    }

    /// Compares a definition with its pin, which it becomes if there is none. `in_config` are the
    /// approvers that the config pins, and `in_force` those whose signatures count.
    pub fn check(
        &self,
        subject: &Pinnable,
        offered: Definition,
        in_config: &Approvers,
        in_force: &Approvers,
        batch: &mut Batch,
    ) -> Result<Standing, FileError> {
        let entry = self.entry(subject);
        let Some(pin) = files::read_json::<Pin>(&entry.file(PIN))? else {
            return self.pin_first(subject, offered, batch).map(Standing::Pinned);
        };
        if pin.definition.digest == offered.digest {
            entry.forget_change()?;
            return Ok(Standing::Pinned(pin));
        }
        let change = Change { pin, offered, approvers: in_config.clone() };
        let Some(acceptance) = entry.acceptance_of(&change, in_force)? else {
            files::write_json(&entry.file(CHANGE), &change)?;
            return Ok(Standing::Changed);
        };
        let pin = Pin { definition: change.offered, ..change.pin };
        files::write_json(&entry.file(PIN), &pin)?;
        entry.forget_change()?;
        Ok(Standing::Accepted(pin, acceptance.consent))
    }

    /// Differs once a change to the subject has been accepted.
    pub fn stamp(&self, subject: &Pinnable) -> PinStamp {
        PinStamp([PIN, ACCEPTANCE].map(|kind| Stamp::of(&self.entry(subject).file(kind))))
    }

    fn pin_first(
        &self,
        subject: &Pinnable,
        definition: Definition,
        batch: &mut Batch,
    ) -> Result<Pin, FileError> {
        let (project, resembles) = (self.project.clone(), self.lookalike_of(subject, batch)?);
        let pin = Pin { format: Format, project, subject: subject.clone(), definition, resembles };
        batch.unsynced.write_json(&self.entry(subject).file(PIN), &pin)?;
        Ok(pin)
    }

    /// Wrapped servers each have a process of their own, so the names come from the pins.
    fn lookalike_of(&self, subject: &Pinnable, batch: &mut Batch) -> Result<Option<String>, FileError> {
        let Some(name) = &subject.tool else { return Ok(None) };
        let own = self.entry(subject);
        let others = match &mut batch.others {
            Some(others) => others,
            none => none.insert(self.of_other_servers(&own)?),
        };
        let is_alike = |other: &Pinnable| {
            other.tool.as_ref().is_some_and(|other| lookalike::could_pass_for(name, other))
        };
        for entry in others.get(own.letters()).into_iter().flatten() {
            if let Some(other) = entry.pin()?.map(|pin| pin.subject).filter(is_alike) {
                return Ok(Some(other.to_string()));
            }
        }
        Ok(None)
    }

    fn of_other_servers(&self, own: &Entry) -> Result<HashMap<String, Vec<Entry>>, FileError> {
        let mut others = HashMap::<_, Vec<_>>::new();
        for server in files::list(&self.folder)?.iter().filter(|server| !own.0.starts_with(server)) {
            for entry in Entry::all_in(server)? {
                others.entry(entry.letters().to_owned()).or_default().push(entry);
            }
        }
        Ok(others)
    }

    /// A tool's name is a server's text, so its files are named by hashes.
    fn entry(&self, subject: &Pinnable) -> Entry {
        let name = subject.tool.as_ref().map_or("instructions".to_owned(), |tool| {
            format!("{}-{}", Digest::of(lookalike::letters(tool)).short(), Digest::of(tool).short())
        });
        Entry(self.folder.join(&subject.server).join(name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PinStamp([Stamp; 2]);

/// The files of one pin.
pub struct Entry(PathBuf);

impl Entry {
    /// Every pin of this user's, in every project.
    pub fn all(home: &Home) -> Result<Vec<Self>, FileError> {
        let mut entries = Vec::new();
        for project in files::list(&home.pins())? {
            for server in files::list(&project)? {
                entries.extend(Self::all_in(&server)?);
            }
        }
        Ok(entries)
    }

    fn all_in(server: &Path) -> Result<Vec<Self>, FileError> {
        let pins = files::list(server)?.into_iter().filter(|path| path.extension() == Some(PIN.as_ref()));
        Ok(pins.map(|path| Self(path.with_extension(""))).collect())
    }

    pub fn pin(&self) -> Result<Option<Pin>, FileError> {
        files::read_json(&self.file(PIN))
    }

    /// The change that waits for a person, if one does.
    pub fn waiting(&self, home: &Home) -> Result<Option<Change>, FileError> {
        let Some(change) = files::read_json::<Change>(&self.file(CHANGE))? else { return Ok(None) };
        let accepted = self.acceptance_of(&change, &change.approvers.or_of_user(home)?)?;
        Ok(accepted.is_none().then_some(change))
    }

    /// Accepts exactly this change. If the server changes the definition again, that waits anew.
    pub fn accept(&self, change: &Change, consent: Option<Signed<Consent>>) -> Result<(), FileError> {
        files::write_json(
            &self.file(ACCEPTANCE),
            &Acceptance { format: Format, change: change.digest(), consent },
        )
    }

    fn acceptance_of(&self, change: &Change, approvers: &Approvers) -> Result<Option<Acceptance>, FileError> {
        let consents = |signed: &Signed<Consent>| {
            signed.body.act == ACT
                && signed.body.subject == change.digest()
                && approvers.author_of(signed).is_ok()
        };
        Ok(files::read_json(&self.file(ACCEPTANCE))?.filter(|found: &Acceptance| {
            found.change == change.digest()
                && (approvers.is_empty() || found.consent.as_ref().is_some_and(consents))
        }))
    }

    fn forget_change(&self) -> Result<(), FileError> {
        [CHANGE, ACCEPTANCE].into_iter().try_for_each(|kind| files::remove(&self.file(kind)).map(drop))
    }

    /// The part of its name that it shares with any pin that it could be taken for.
    fn letters(&self) -> &str {
        self.0.file_name().and_then(|name| name.to_str()?.split('-').next()).unwrap_or_default()
    }

    fn file(&self, kind: &str) -> PathBuf {
        self.0.with_extension(kind)
    }
}

impl Change {
    /// What an acceptance covers.
    pub fn digest(&self) -> Digest {
        let Pin { project, subject, definition, .. } = &self.pin;
        Digest::of(format!("{} {} {project} {subject}", definition.digest, self.offered.digest))
    }
}
