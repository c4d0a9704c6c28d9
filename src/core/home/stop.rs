//! The kill switch. It is a file, so that throwing it needs no running door and no key.

use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, access, accessat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::Home;
use crate::core::model::Time;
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

/// The files that one door looks at before every call.
#[derive(Debug)]
pub struct KillSwitch {
    own: KillFile,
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
        self.kill_file()
            .map(|file| format!("the kill file {} exists; a person removes it to go on", file.display()))
    }

    pub fn kill_file(&self) -> Option<&Path> {
        self.kill_files.iter().find(|file| file.look().is_ok()).map(|file| file.path.as_path())
    }
}
