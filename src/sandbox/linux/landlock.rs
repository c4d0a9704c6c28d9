//! Landlock says again what the mounts say, and adds what they cannot: it keeps signals and sockets
//! inside, and a credential that is saved while the sandbox runs is as unreadable as one that was there.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible as _, PathBeneath, Ruleset,
    RulesetAttr as _, RulesetCreated, RulesetCreatedAttr as _, RulesetStatus, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fstat, open};

use super::Step as _;
use crate::core::util::paths::layout::{Access, Layout};

const NEWEST: ABI = ABI::V9;
/// Before this, no file could be moved from one folder to another.
const OLDEST: ABI = ABI::V2;

/// The version that tests want to see in force, as on an older kernel. It becomes the keeper's second
/// argument. A project or an agent can set variables, so a release build has no code that reads this one.
pub fn cap() -> Option<OsString> {
    if cfg!(debug_assertions) { std::env::var_os("LODESTAR_TEST_LANDLOCK") } else { None }
}

/// The newest version to ask for. For the keeper and init only.
fn wanted() -> ABI {
    let cap = std::env::args().nth(2).filter(|_| cfg!(debug_assertions));
    cap.and_then(|cap| cap.parse::<i32>().ok()).map_or(NEWEST, |cap| NEWEST.min(cap.into()))
}

pub fn covers_truncation() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    wanted() >= ABI::V3 && strict.handle_access(AccessFs::Truncate).is_ok()
}

/// Returns the version in force.
pub fn restrict(layout: &Layout) -> io::Result<u32> {
    let (all, read) = (AccessFs::from_all(wanted()), AccessFs::from_read(wanted()));
    let mut handled = Ruleset::default().handle_access(all);
    if let Some(scopes) = Some(Scope::from_all(wanted())).filter(|scopes| !scopes.is_empty()) {
        handled = handled.and_then(|rules| rules.scope(scopes));
    }
    let mut rules = Grants(handled.and_then(Ruleset::create).step("make Landlock rules")?);
    rules.allow_path("/".as_ref(), AccessFs::ReadDir.into())?;
    // The system's files are replaced while programs run, and a rule is for the file that was there.
    let secrets = layout
        .secrets
        .iter()
        .filter(|path| !["/etc", "/usr", "/bin"].iter().any(|system| path.starts_with(system)));
    let around: BTreeSet<_> = secrets.flat_map(|path| path.ancestors()).collect();
    rules.allow_reading("/".as_ref(), layout, &around)?;
    for rule in &layout.layers {
        match rule.access {
            Access::Write | Access::Shared => rules.allow_path(&rule.path, all & !AccessFs::ResolveUnix)?,
            Access::Scratch | Access::Cache | Access::Empty | Access::Devices => {
                rules.allow_path(&rule.path, all)?
            }
            Access::Read if around.contains(rule.path.as_path()) && !layout.secrets.contains(&rule.path) => {
                rules.allow_reading(&rule.path, layout, &around)?;
            }
            Access::Read | Access::Blank(_) => rules.allow_path(&rule.path, read)?,
            Access::Hidden | Access::Frozen | Access::Copied | Access::Kept | Access::Socket => {}
        }
    }
    for path in &layout.sockets {
        rules.allow_path(path, AccessFs::ResolveUnix.into())?;
    }
    rules.allow_stream(io::stdin())?;
    rules.allow_stream(io::stdout())?;
    rules.allow_stream(io::stderr())?;
    let status = rules.0.restrict_self().step("apply Landlock's rules")?;
    let version = ABI::from(status.landlock).min(wanted());
    if status.ruleset == RulesetStatus::NotEnforced || version < OLDEST {
        return Err(io::Error::other(
            "it needs Landlock, in Linux 5.19 or later; add `landlock` to the kernel's `lsm=`",
        ));
    }
    Ok(version as u32)
}

struct Grants(RulesetCreated);

impl Grants {
    /// A rule takes in all that is beneath it, so a folder with a secret in it is allowed piece by piece.
    fn allow_reading(&mut self, path: &Path, layout: &Layout, around: &BTreeSet<&Path>) -> io::Result<()> {
        if !around.contains(path) {
            return self.allow_path(path, AccessFs::from_read(NEWEST));
        }
        if *layout.access(path) != Access::Read || layout.secrets.iter().any(|secret| secret == path) {
            return Ok(());
        }
        let Ok(entries) = path.read_dir() else {
            // A folder that may be passed but not listed, as `/home` can be.
            let mut known = around.iter().filter(|inner| inner.parent() == Some(path));
            return known.try_for_each(|inner| self.allow_reading(inner, layout, around));
        };
        let mut entries =
            entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        entries.try_for_each(|entry| self.allow_reading(&entry.path(), layout, around))
    }

    /// A path that cannot be opened is left without a rule.
    fn allow_path(&mut self, path: &Path, access: BitFlags<AccessFs>) -> io::Result<()> {
        let opened = open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
        opened.map_or(Ok(()), |file| self.allow(file, access))
    }

    /// So that `/dev/stdout` and its like can be opened, for what they are open for already.
    fn allow_stream(&mut self, stream: impl AsFd) -> io::Result<()> {
        let (reading, writing) =
            (BitFlags::from(AccessFs::ReadFile), AccessFs::WriteFile | AccessFs::Truncate);
        let access = match fcntl_getfl(&stream)? & OFlags::RWMODE {
            OFlags::RDONLY => reading,
            OFlags::WRONLY => writing,
            _ => reading | writing | AccessFs::IoctlDev,
        };
        match FileType::from_raw_mode(fstat(&stream)?.st_mode) {
            FileType::Directory => {
                Err(io::Error::other("a standard stream is a folder, which would lead out of it"))
            }
            // A file that exists only in memory takes no rule, and needs none.
            _ => self.allow(stream, access).or(Ok(())),
        }
    }

    /// The crate leaves out what does not apply to a file, or to this kernel.
    fn allow(&mut self, file: impl AsFd, access: BitFlags<AccessFs>) -> io::Result<()> {
        let access = access & AccessFs::from_all(wanted());
        if access.is_empty() {
            return Ok(());
        }
        (&mut self.0).add_rule(PathBeneath::new(file, access)).map(drop).step("add a Landlock rule")
    }
}
