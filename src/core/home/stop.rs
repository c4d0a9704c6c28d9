//! The kill switch. It is a file, so that throwing it needs no running door and no key.

use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, access, accessat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::Home;
use crate::core::model::{ActorId, Time};
use crate::core::util::files::{self, FileError, Format};

#[derive(Debug, Serialize, Deserialize)]
pub struct Stop {
    #[serde(default)]
    format: Format<1>,
    pub at: Time,
    pub reason: Option<String>,
}

impl Stop {
    /// Throws the switch for every door of this user. If it is on already, its reason stays unless
    /// another is given.
    pub fn throw(home: &Home, reason: Option<String>) -> Result<(), FileError> {
        let earlier = || files::read_json::<Self>(&home.kill_switch()).ok()??.reason;
        let reason = reason.or_else(earlier);
        let stop = Self { format: Format, at: Time::now(), reason };
        files::write_json(&home.kill_switch(), &stop)?;
        files::write_json(&home.last_stop(), &stop)
    }

    /// Ends every open request and standing grant, as a stop does, and stops nothing.
    pub fn end_earlier_grants(home: &Home) -> Result<(), FileError> {
        files::write_json(&home.last_stop(), &Self { format: Format, at: Time::now(), reason: None })
    }

    /// Releases the switch, and says whether it was on.
    pub fn release(home: &Home) -> Result<bool, FileError> {
        files::remove(&home.kill_switch())
    }

    /// When the switch was last thrown. A request or a standing grant notes this as it is made, and
    /// ends when it changes: comparing times would let a clock set back carry one past a stop.
    pub fn last(home: &Home) -> Result<Option<Time>, FileError> {
        Ok(files::read_json(&home.last_stop())?.map(|stop: Self| stop.at))
    }
}

/// A stop that an approver signed for a whole team, and that this machine has checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamStop {
    pub format: Format<1>,
    pub by: ActorId,
    pub at: Time,
    pub reason: Option<String>,
}

impl TeamStop {
    /// Leaves `stop` as the one that is in force for `team`.
    pub fn set(home: &Home, team: &str, stop: Option<&Self>) -> Result<(), FileError> {
        let path = home.team_stops().join(team);
        match stop {
            Some(stop) if files::read_json::<Self>(&path).ok().flatten().as_ref() == Some(stop) => Ok(()),
            Some(stop) => files::write_json(&path, stop),
            // Without the folder, a door has less to look at. Another team's stop keeps it.
            None => files::remove(&path).map(|_| drop(std::fs::remove_dir(home.team_stops()))),
        }
    }
}

impl std::fmt::Display for TeamStop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "thrown by {}", self.by)?;
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

/// The files that one door looks at before every call.
#[derive(Debug)]
pub struct KillSwitch {
    own: KillFile,
    teams: KillFile,
    kill_files: Vec<KillFile>,
}

/// A file to look for. Starting from an open folder saves walking the whole path on every call.
#[derive(Debug)]
struct KillFile {
    path: PathBuf,
    near: Option<(File, PathBuf)>,
}

impl KillFile {
    /// `folder` is one that lasts, such as the user's home. Those below it may be made afresh.
    fn new(folder: &Path, path: PathBuf) -> Self {
        let near =
            path.strip_prefix(folder).ok().and_then(|rest| Some((File::open(folder).ok()?, rest.to_owned())));
        Self { path, near }
    }

    fn look(&self) -> Result<(), Errno> {
        match &self.near {
            Some((folder, rest)) => accessat(folder, rest, Access::EXISTS, AtFlags::empty()),
            None => access(&self.path, Access::EXISTS),
        }
    }
}

impl KillSwitch {
    /// Besides Lodestar's own switch, a file with one of `names` in `cwd` or the user's home stops it.
    pub fn new(home: &Home, cwd: &Path, names: &[String]) -> Self {
        let in_both = |name| [cwd, home.user()].map(|folder| KillFile::new(folder, folder.join(name)));
        Self {
            own: KillFile::new(home.user(), home.kill_switch()),
            teams: KillFile::new(home.user(), home.team_stops()),
            kill_files: names.iter().flat_map(in_both).collect(),
        }
    }

    /// Why everything is stopped, if it is. A switch that cannot be read counts as thrown.
    pub fn reason(&self) -> Option<String> {
        if self.own.look() != Err(Errno::NOENT) {
            let given = files::read_json(&self.own.path).ok().flatten().and_then(|stop: Stop| stop.reason);
            let given = given.map(|reason| format!(" ({reason})")).unwrap_or_default();
            return Some(format!(
                "the kill switch is on{given}; a person ends it with `lodestar guard resume`"
            ));
        }
        let of_file =
            |file: &Path| format!("the kill file {} exists; a person removes it to go on", file.display());
        self.teams_reason().or_else(|| self.kill_file().map(of_file))
    }

    pub fn teams_reason(&self) -> Option<String> {
        if self.teams.look() == Err(Errno::NOENT) {
            return None;
        }
        let stop = match files::list(&self.teams.path) {
            Ok(stops) => files::read_json::<TeamStop>(stops.first()?).ok().flatten(),
            Err(_) => None,
        };
        Some(format!(
            "the team's kill switch is on{}; an approver ends it with `lodestar guard resume --team`, and \
             `lodestar team sync` asks whether one has",
            stop.map(|stop| format!(" ({stop})")).unwrap_or_default()
        ))
    }

    pub fn kill_file(&self) -> Option<&Path> {
        self.kill_files.iter().find(|file| file.look().is_ok()).map(|file| file.path.as_path())
    }
}
