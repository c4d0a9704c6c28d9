//! What `init` changed, so that it can be undone even after the user has edited the same files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Change, InstallError, Plan};
use crate::core::home::Home;
use crate::core::util::document::Document;
use crate::core::util::files::{self, FileError, Format};
use crate::hooks::settings::SettingsFile;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    format: Format<1>,
    pub(super) files: BTreeMap<PathBuf, Written>,
    /// The folders that were made for them.
    pub(super) folders: BTreeSet<PathBuf>,
    /// The servers that the user wants left unwrapped.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub except: BTreeSet<String>,
    /// The clients whose commands the user wants left out of the sandbox.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unconfined: BTreeSet<String>,
    /// The clients that the user wants to go on asking about calls that nobody has signed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) keeps_prompts: BTreeSet<String>,
    /// The packs that were pinned for the machine.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub packs: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Written {
    before: Option<Bytes>,
    pub after: String,
    /// The projects that it was written for, if it is part of an install in those projects alone.
    #[serde(default)]
    pub projects: BTreeSet<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Bytes(#[serde(with = "hex::serde")] Vec<u8>);

impl Journal {
    pub fn read(home: &Home) -> Result<Self, FileError> {
        Ok(files::read_json(&home.install_journal())?.unwrap_or_default())
    }

    /// Makes the changes. What is added is noted first, and what is taken out is forgotten last, so
    /// that a run which fails part-way can be undone or finished.
    pub fn apply(mut self, home: &Home, plan: &Plan) -> Result<(), InstallError> {
        plan.check_unchanged()?;
        for (path, change) in plan.files().filter(|(_, change)| change.is_wired()) {
            let before = match (&change.restored, self.files.get(path)) {
                (Some(restored), _) => restored.clone(),
                (None, Some(earlier)) => earlier.undone(path, change.old.clone())?,
                (None, None) => change.old.clone(),
            };
            let (before, after) = (before.map(Bytes), Change::text(change.new.as_deref()));
            self.files.insert(path.to_owned(), Written { before, after, projects: BTreeSet::new() });
            let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
            self.folders.extend(missing.map(Path::to_owned));
        }
        self.save(home)?;
        plan.write()?;
        let restored = plan.files().filter(|(_, change)| change.restored.as_ref() == Some(&change.new));
        let restored: Vec<_> = restored.map(|(path, _)| path).collect();
        self.files.retain(|path, _| !restored.contains(&path.as_path()));
        // The deepest first. One that has anything in it stays.
        let holds_one = |folder: &&PathBuf| restored.iter().any(|path| path.starts_with(folder));
        self.folders.iter().rev().filter(holds_one).for_each(|folder| drop(std::fs::remove_dir(folder)));
        self.folders.retain(|folder| folder.exists());
        Ok(self.save(home)?)
    }

    /// Plans to restore every file. `here` may be where a project has moved to.
    pub fn plan_undo(&mut self, here: &Path, plan: &mut Plan) -> Result<(), InstallError> {
        super::projects::follow_move(self, here);
        self.except.clear();
        self.unconfined.clear();
        self.keeps_prompts.clear();
        self.files.iter().try_for_each(|(path, written)| written.plan_undo(path, plan))
    }

    /// Plans to restore some of the files.
    pub(super) fn plan_undo_of(&self, paths: &[PathBuf], plan: &mut Plan) -> Result<(), InstallError> {
        let mut written = self.files.iter().filter(|(path, _)| paths.contains(path));
        written.try_for_each(|(path, written)| written.plan_undo(path, plan))
    }

    fn save(&self, home: &Home) -> Result<(), FileError> {
        files::write_json(&home.install_journal(), self)
    }
}

impl Written {
    pub fn plan_undo(&self, path: &Path, plan: &mut Plan) -> Result<(), InstallError> {
        let restored = self.undone(path, plan.change(path)?.new.clone())?;
        plan.restore(path, restored)
    }

    /// A file that is now `current`, less this change.
    fn undone(&self, path: &Path, current: Option<Vec<u8>>) -> Result<Option<Vec<u8>>, InstallError> {
        let (before, text) = (self.before.clone().map(|bytes| bytes.0), Change::text(current.as_deref()));
        if text == self.after {
            return Ok(before);
        }
        // A config or a script that was edited since is the user's own.
        let is_script = self.after.starts_with("#!")
            || path.extension().is_some_and(|own| ["js", "mjs", "sh", "rules"].iter().any(|it| own == *it));
        if current.is_none() || self.is_config() || is_script {
            return Ok(current);
        }
        if path.ends_with(".env") {
            return Ok(Some(super::shells::without_variables(&text).into_bytes()));
        }
        let parse = |text: String| SettingsFile::parse(Document { path: path.to_owned(), text });
        let (old, new) = (parse(Change::text(before.as_deref()))?, parse(self.after.clone())?);
        let mut file = parse(text)?;
        file.value =
            revert(Some(&old.value), Some(&new.value), &file.value).unwrap_or_else(|| Map::new().into());
        Ok(Some(file.text()?.into_bytes()))
    }

    /// How long a hold lasts, if the file is one of Lodestar's own configs: `init` gives each a length.
    pub fn hold_ms(&self) -> Option<u64> {
        serde_json::from_str::<Value>(&self.after).ok()?.get("approval_timeout_ms")?.as_u64()
    }

    fn is_config(&self) -> bool {
        self.hold_ms().is_some()
    }
}

/// `current`, less the change from `before` to `after` wherever that still stands.
fn revert(before: Option<&Value>, after: Option<&Value>, current: &Value) -> Option<Value> {
    if after == Some(current) {
        return before.cloned();
    }
    match (after, current) {
        (Some(Value::Object(after)), Value::Object(current)) => {
            let reverted = |(key, value): (&String, &Value)| {
                Some((key.clone(), revert(before.and_then(|before| before.get(key)), after.get(key), value)?))
            };
            let removed = before.and_then(Value::as_object).into_iter().flatten();
            let removed = removed.filter(|(key, _)| !after.contains_key(*key));
            let restored = removed.map(|(key, value)| (key.clone(), value.clone()));
            Some(Value::Object(restored.chain(current.iter().filter_map(reverted)).collect()))
        }
        (Some(Value::Array(after)), Value::Array(current)) => {
            let before = before.and_then(Value::as_array).map(Vec::as_slice).unwrap_or_default();
            // Additions at the front are told from the user's own equal items by coming first.
            Some(without(current, &without(after, before)).into())
        }
        _ => Some(current.clone()),
    }
}

/// `items`, less the first occurrence of each of `gone`.
fn without(items: &[Value], gone: &[Value]) -> Vec<Value> {
    let mut rest = items.to_vec();
    for item in gone {
        if let Some(at) = rest.iter().position(|own| own == item) {
            rest.remove(at);
        }
    }
    rest
}
