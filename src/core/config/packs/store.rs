//! Where added packs are kept. Each has a folder with its lock, its files as one archive, and its rules as
//! doors read them. The lock names the other two, and is replaced last and in one step.

use std::fs::{self, File, Permissions};
use std::io::{self, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{AddedPack, PackRules};
use crate::core::approval::Consent;
use crate::core::approval::signing::Signed;
use crate::core::config::{ConfigError, LayerKind};
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::util::files::{self, At as _, FileError, Format};

const LOCK: &str = "lock.json";

/// What was added, and from whom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub format: Format<1>,
    pub name: String,
    pub version: String,
    /// Of the names and contents of its files.
    pub digest: Digest,
    /// Where updates are looked for.
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    /// Who signed it, with the key that every update must be signed by.
    pub author: Option<(ActorId, String)>,
    pub auto_update: bool,
    /// Who agreed to it, where an approver was pinned.
    pub consent: Option<Signed<Consent>>,
    pub archive: Digest,
    /// The CRC-32 of its stored rules, if it has any. It is quick enough for a hook, and only tells of damage:
    /// whoever can write the store can write this too.
    pub rules: Option<u32>,
}

impl Lock {
    /// Whether it came from the binary itself, which vouches for it in place of an author.
    pub fn is_starter(&self) -> bool {
        self.source.starts_with("builtin:")
    }

    /// Whether anybody could vouch for a later version.
    pub fn takes_updates(&self) -> bool {
        self.author.is_some() || self.is_starter()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    pub kind: LayerKind,
    folder: PathBuf,
}

impl Store {
    pub fn of_user(home: &Home) -> Self {
        Self { kind: LayerKind::Pack, folder: home.root().join("packs") }
    }

    /// It applies to every user, and only root can change it.
    pub fn of_machine(home: &Home) -> Option<Self> {
        Some(Self { kind: LayerKind::Machine, folder: home.system()?.join("packs") })
    }

    /// The machine's first.
    pub fn all(home: &Home) -> Vec<Self> {
        Self::of_machine(home).into_iter().chain([Self::of_user(home)]).collect()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What a `pack` command needs after the pack's name in order to change this store.
    pub fn flag(&self) -> &'static str {
        if self.kind == LayerKind::Machine { " --system" } else { "" }
    }

    /// Those of its packs, damaged or not. A file that has strayed in among them is no pack.
    pub fn names(&self) -> Result<Vec<String>, FileError> {
        let name = |folder: &PathBuf| Some(folder.file_name()?.to_str()?.to_owned());
        Ok(files::list(&self.folder)?.iter().filter(|path| !path.is_file()).filter_map(name).collect())
    }

    /// Whether it is known to have no pack.
    pub fn is_empty(&self) -> bool {
        self.names().is_ok_and(|names| names.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().is_ok_and(|names| names.iter().any(|own| own == name))
    }

    fn lock_file(&self, name: &str) -> PathBuf {
        self.folder.join(name).join(LOCK)
    }

    fn file(&self, lock: &Lock, extension: &str) -> PathBuf {
        self.folder.join(&lock.name).join(format!("{}.{extension}", lock.digest.short()))
    }

    /// `None` if there is no such pack.
    pub fn lock(&self, name: &str) -> Result<Option<Lock>, ConfigError> {
        let why = match files::read_json::<Lock>(&self.lock_file(name)) {
            Ok(Some(lock)) if lock.name == name => return Ok(Some(lock)),
            Ok(None) if !self.folder.join(name).exists() => return Ok(None),
            Ok(_) => format!("{} is missing, or is another pack's", self.lock_file(name).display()),
            Err(error) if error.is_other_format() => return Err(error.into()),
            Err(error) => error.to_string(),
        };
        let flag = self.flag();
        let way = format!("runs `lodestar pack remove {name}{flag}` and adds it again");
        Err(ConfigError::DamagedPack { name: name.to_owned(), why, way })
    }

    /// The pack as doors apply it.
    pub fn load(&self, name: &str) -> Result<Option<AddedPack>, ConfigError> {
        let Some(lock) = self.lock(name)? else { return Ok(None) };
        let rules = match self.rules(&lock) {
            // An update has taken its place since the lock was read.
            Err(_) if self.lock(name)?.as_ref() != Some(&lock) => return self.load(name),
            rules => rules?,
        };
        let watched = if rules.is_some() { self.file(&lock, "rules") } else { self.lock_file(name) };
        let Lock { name, version, digest, auto_update, .. } = lock;
        Ok(Some(AddedPack { kind: self.kind, name, version, digest, auto_update, rules, watched }))
    }

    fn rules(&self, lock: &Lock) -> Result<Option<PackRules>, ConfigError> {
        let Some(sum) = lock.rules else { return Ok(None) };
        let path = self.file(lock, "rules");
        let rules = File::open(&path).and_then(|file| PackRules::open(file, sum));
        rules.map(Some).at("use", &path).map_err(|why| self.damaged(lock, why))
    }

    /// The pack's files as they were verified.
    pub fn archive(&self, lock: &Lock) -> Result<Vec<u8>, ConfigError> {
        let path = self.file(lock, "tar");
        let whole = fs::read(&path).and_then(|bytes| match Digest::of(&bytes) == lock.archive {
            true => Ok(bytes),
            false => Err(io::Error::other("it is not as it was locked")),
        });
        whole.at("use", &path).map_err(|why| self.damaged(lock, why))
    }

    /// Fails if anything of the pack is damaged, even what no door reads.
    pub fn check(&self, name: &str) -> Result<(), ConfigError> {
        self.lock(name)?
            .iter()
            .try_for_each(|lock| self.rules(lock).and_then(|_| self.archive(lock)).map(drop))
    }

    fn damaged(&self, Lock { name, .. }: &Lock, why: FileError) -> ConfigError {
        let way = format!("mends it with `lodestar pack update {name}{}`", self.flag());
        ConfigError::DamagedPack { name: name.clone(), why: why.to_string(), way }
    }

    /// Puts a pack in force, for running doors too, provided that `replaces` is still what the store has.
    pub fn put(
        &self,
        lock: &Lock,
        (archive, rules): (&[u8], Option<&[u8]>),
        replaces: Option<&Lock>,
    ) -> Result<(), ConfigError> {
        let (_held, own) = (self.hold()?, self.folder.join(&lock.name));
        if self.lock(&lock.name)?.as_ref() != replaces {
            return Err(io::Error::other("it changed meanwhile; try again")).at("replace", &own)?;
        }
        // A new pack appears whole, since a folder with no lock counts as damage.
        let staged = tempfile::tempdir_in(&self.folder).at("write in", &self.folder)?;
        let folder = if replaces.is_some() { &own } else { staged.path() };
        let text = serde_json::to_vec_pretty(lock).at("write in", &own)?;
        let contents = [
            (self.file(lock, "tar"), Some(archive)),
            (self.file(lock, "rules"), rules),
            (self.lock_file(&lock.name), Some(&text[..])),
        ];
        for (path, bytes) in &contents {
            let path = folder.join(path.file_name().unwrap_or_default());
            bytes.map_or(Ok(()), |bytes| self.write(&path, bytes))?;
        }
        if replaces.is_none() {
            fs::set_permissions(folder, self.permissions(0o755)).at("write", folder)?;
            fs::rename(folder, &own).at("write", &own)?;
            files::sync_folder_of(&own)?;
        }
        let stale =
            files::list(&own)?.into_iter().filter(|file| contents.iter().all(|(kept, _)| kept != file));
        Ok(stale.into_iter().try_for_each(|file| files::remove(&file).map(drop))?)
    }

    /// Says whether it was there.
    pub fn remove(&self, name: &str) -> Result<bool, FileError> {
        if !self.has(name) {
            return Ok(false);
        }
        let (_held, own) = (self.hold()?, self.folder.join(name));
        let bin = tempfile::tempdir_in(&self.folder).at("write in", &self.folder)?;
        fs::rename(&own, bin.path().join(name)).at("remove", &own)?;
        files::sync_folder_of(&own).map(|()| true)
    }

    /// Makes the store if need be, and keeps other writers out of it.
    fn hold(&self) -> Result<files::Lock, FileError> {
        let missing: Vec<_> = self.folder.ancestors().take_while(|folder| !folder.exists()).collect();
        files::create_folder(&self.folder)?;
        for folder in missing {
            fs::set_permissions(folder, self.permissions(0o755)).at("create", folder)?;
        }
        // Only those who may write the store can open it, so nobody else can keep an update waiting.
        files::lock(&self.folder.join(".writing"))
    }

    /// Replaces a file in one step. Its folder must be there.
    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), FileError> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            file.write_all(bytes)?;
            file.as_file().set_permissions(self.permissions(0o644))?;
            file.as_file().sync_all()?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        write().at("write", path).and_then(|()| files::sync_folder_of(path))
    }

    /// Every user's doors read the machine's store.
    fn permissions(&self, shared: u32) -> Permissions {
        Permissions::from_mode(if self.kind == LayerKind::Machine { shared } else { shared & 0o700 })
    }
}
