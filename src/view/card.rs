//! One request, with all that an answer to it would sign.

use std::time::Duration;

use askama::Template;

use crate::core::approval::signing::{Origin, Passkey};
use crate::core::approval::{Class, Standing};
use crate::core::home::Home;
use crate::core::log::Copied;
use crate::core::model::{ActorId, Digest, Finding, Time};
use crate::core::session::Pending;
use crate::core::util::text;
use crate::report::Field;
use crate::report::html::filters;
use crate::work::evidence::Evidence;

/// Arguments are shown whole or not at all, since a part could pass for the whole.
const SHOWN_ARGUMENT_BYTES: u64 = 1 << 20;

#[derive(Template)]
#[template(path = "view/card.html")]
pub struct Card<'a> {
    hold: &'a Pending,
    /// Or why it cannot be.
    pub shown: Result<Shown, String>,
    /// The machine that holds the call, if that is another.
    machine: Option<ActorId>,
    /// Whose machine that is, if it says.
    person: Option<ActorId>,
    /// Of the page that asks.
    origin: &'a str,
}

pub struct Shown {
    arguments: Vec<Field>,
    task: Option<Evidence>,
}

impl<'a> Card<'a> {
    pub fn of(hold: &'a Pending, home: &Home, origin: &'a str) -> Self {
        let person = Copied::of(&hold.place, home).ok().flatten().and_then(|copied| copied.person);
        Self { hold, shown: Shown::of(hold), machine: machine(hold, home), person, origin }
    }

    /// Of what is shown and then signed. Two logs can each have a request with one id.
    pub fn subject(&self) -> Digest {
        let Pending { place, request, .. } = self.hold;
        Digest::of(serde_json::json!((place.records().to_string_lossy(), request)).to_string())
    }

    /// How long a grant of its classes would last, if there can be one.
    pub fn always(&self) -> Option<Duration> {
        let likeness = self.hold.request.likeness.as_deref().filter(|it| !it.classes.is_empty())?;
        self.machine.is_none().then(|| likeness.bounded(Standing::CLASS_LIFETIME))
    }

    /// The passkeys that work on this page.
    fn signers(&self) -> Vec<(&ActorId, &Passkey)> {
        self.hold.approvers().passkeys().filter(|(_, key)| key.origin.to_string() == self.origin).collect()
    }

    fn other_origin(&self) -> Option<&Origin> {
        self.hold.approvers().passkeys().map(|(_, key)| &key.origin).next()
    }

    fn granted_by(&self) -> String {
        self.hold.granted_by().map(ActorId::as_str).collect::<Vec<_>>().join(", ")
    }

    fn awaited_until(&self) -> Option<Time> {
        self.hold.deadline.filter(|deadline| Time::now() < *deadline)
    }
}

impl Shown {
    fn of(hold: &Pending) -> Result<Self, String> {
        if hold.request.arguments.size() > SHOWN_ARGUMENT_BYTES {
            return Err(format!("its arguments are larger than {}", text::size(SHOWN_ARGUMENT_BYTES)));
        }
        let json = hold.arguments().map_err(|error| error.to_string())?;
        let mut arguments = Field::all_of(json.node());
        if arguments.is_empty() {
            arguments.push(Field::new("arguments", &json.node().pretty(), usize::MAX));
        }
        Ok(Self { arguments, task: Evidence::behind(hold).map_err(|error| error.to_string())? })
    }
}

pub fn machine(hold: &Pending, home: &Home) -> Option<ActorId> {
    let named = || Copied::of(&hold.place, home).ok()??.machine;
    hold.place.is_copy(home).then(|| named().unwrap_or_else(|| ActorId::lossy("unknown")))
}

pub fn folder(hold: &Pending) -> &str {
    hold.request.call.cwd.as_deref().unwrap_or(&hold.request.folder)
}
