//! The user as the system's list of accounts has them, which no variable changes.

use std::path::PathBuf;

use uzers::os::unix::UserExt as _;

use crate::core::model::ActorId;

pub struct Account {
    pub name: ActorId,
    pub home: PathBuf,
}

impl Account {
    /// None for a user id that is not listed, as in some containers.
    pub fn current() -> Option<Self> {
        let user = uzers::get_user_by_uid(rustix::process::geteuid().as_raw())?;
        Some(Self { name: ActorId::lossy(&user.name().to_string_lossy()), home: user.home_dir().to_owned() })
    }
}
