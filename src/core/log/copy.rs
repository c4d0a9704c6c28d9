//! A log that was fetched from a team's database. It has no head in this home; what the fetching
//! found stands in for one.

use serde::{Deserialize, Serialize};

use super::{Place, Tip};
use crate::core::home::Home;
use crate::core::model::ActorId;
use crate::core::util::files::{self, FileError, Format};

const EXTENSION: &str = "copied";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    pub format: Format<1>,
    /// The log's id in the database.
    pub row: i64,
    /// How far the copy goes.
    pub tip: Tip,
    /// What the machine that wrote it calls itself.
    pub machine: Option<ActorId>,
    /// Who it says works there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<ActorId>,
    pub faults: Vec<String>,
    pub notices: Vec<String>,
}

impl Place {
    /// Copies are kept in the user's home, so no repository can bring a log that passes for one.
    pub fn is_copy(&self, home: &Home) -> bool {
        self.root.starts_with(home.team())
    }
}

impl Copied {
    /// None for any log but a copy.
    pub fn of(place: &Place, home: &Home) -> Result<Option<Self>, FileError> {
        if place.is_copy(home) { files::read_json(&place.beside(EXTENSION)) } else { Ok(None) }
    }

    pub fn save(&self, place: &Place) -> Result<(), FileError> {
        files::write_json(&place.beside(EXTENSION), self)
    }
}
