//! The kill switch. It is a file, so that throwing it needs no running door and no key.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{self, FileError};
use super::home::Home;
use super::model::Time;

#[derive(Debug, Serialize, Deserialize)]
pub struct Stop {
    pub at: Time,
    pub reason: Option<String>,
}

impl Stop {
    /// Throws the switch for every door of this user.
    pub fn throw(home: &Home, reason: Option<String>) -> Result<(), FileError> {
        let stop = Self { at: Time::now(), reason };
        files::write_json(&home.kill_switch(), &stop)?;
        files::write_json(&home.last_stop(), &stop)
    }

    /// Releases the switch, and says whether it was on.
    pub fn release(home: &Home) -> Result<bool, FileError> {
        files::remove(&home.kill_switch())
    }

    /// When the switch was last thrown. No request made before then can still be granted.
    pub fn last(home: &Home) -> Result<Option<Time>, FileError> {
        Ok(files::read_json(&home.last_stop())?.map(|stop: Self| stop.at))
    }
}

/// The files that one door looks at before every call.
#[derive(Clone, Debug)]
pub struct KillSwitch {
    own: PathBuf,
    kill_files: Vec<PathBuf>,
}

impl KillSwitch {
    /// Besides Lodestar's own switch, a file with one of `names` in `cwd` or the user's home stops it.
    pub fn new(home: &Home, cwd: &Path, names: &[String]) -> Self {
        let mut kill_files: Vec<_> =
            names.iter().flat_map(|name| [cwd.join(name), home.user().join(name)]).collect();
        kill_files.dedup();
        Self { own: home.kill_switch(), kill_files }
    }

    /// Why everything is stopped, if it is. A switch that cannot be read counts as thrown.
    pub fn reason(&self) -> Option<String> {
        if !matches!(self.own.try_exists(), Ok(false)) {
            let given = files::read_json(&self.own).ok().flatten().and_then(|stop: Stop| stop.reason);
            let given = given.map(|reason| format!(" ({reason})")).unwrap_or_default();
            return Some(format!(
                "the kill switch is on{given}; a person ends it with `lodestar guard resume`"
            ));
        }
        self.kill_file()
            .map(|file| format!("the kill file {} exists; a person removes it to go on", file.display()))
    }

    pub fn kill_file(&self) -> Option<&Path> {
        self.kill_files.iter().map(PathBuf::as_path).find(|file| file.exists())
    }
}
