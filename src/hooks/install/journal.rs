//! What `init` changed, so that it can be undone even after the user has edited the same files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Change, InstallError, Plan};
use crate::core::config::CONFIG_FILE;
use crate::core::document::Document;
use crate::core::files::{self, FileError, Format};
use crate::core::home::Home;
use crate::hooks::settings::SettingsFile;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    format: Format<1>,
    files: BTreeMap<PathBuf, Written>,
    /// The folders that were made for them.
    folders: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    before: Option<Bytes>,
    after: String,
    /// The projects that rely on the change. One in the user's own settings can serve several.
    projects: BTreeSet<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Bytes(#[serde(with = "hex::serde")] Vec<u8>);

impl Journal {
    pub fn read(home: &Home) -> Result<Self, FileError> {
        Ok(files::read_json(&home.install_journal())?.unwrap_or_default())
    }

    /// Notes the changes first, so that even a run that fails part-way can be undone.
    pub fn install(mut self, home: &Home, project: &Path, plan: &Plan) -> Result<(), InstallError> {
        plan.check_unchanged()?;
        for (path, change) in plan.changes() {
            let (before, projects) = match self.files.remove(path) {
                Some(earlier) => (earlier.undone(path, change.old.clone())?, earlier.projects),
                None => (change.old.clone(), BTreeSet::new()),
            };
            let after = Change::text(change.new.as_deref());
            self.files.insert(path.to_owned(), Written { before: before.map(Bytes), after, projects });
            let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
            self.folders.extend(missing.map(Path::to_owned));
        }
        for (path, _) in plan.files() {
            if let Some(written) = self.files.get_mut(path) {
                written.projects.insert(project.to_owned());
            }
        }
        files::write_json(&home.install_journal(), &self)?;
        Ok(plan.write()?)
    }

    /// Plans to restore whatever only this project relies on.
    pub fn plan_undo(&mut self, project: &Path) -> Result<Plan, InstallError> {
        let mut plan = Plan::default();
        for (path, written) in &mut self.files {
            if written.projects.remove(project) && written.projects.is_empty() {
                let change = plan.change(path)?;
                change.new = written.undone(path, change.old.clone())?;
            }
        }
        self.files.retain(|_, written| !written.projects.is_empty());
        Ok(plan)
    }

    pub fn undo(mut self, home: &Home, plan: &Plan) -> Result<(), InstallError> {
        plan.check_unchanged()?;
        plan.write()?;
        // The deepest first. One that has anything in it stays.
        for folder in
            self.folders.iter().rev().filter(|folder| plan.files().any(|(path, _)| path.starts_with(folder)))
        {
            let _ = std::fs::remove_dir(folder);
        }
        self.folders.retain(|folder| folder.exists());
        Ok(files::write_json(&home.install_journal(), &self)?)
    }
}

impl Written {
    /// A file that is now `current`, less this change.
    fn undone(&self, path: &Path, current: Option<Vec<u8>>) -> Result<Option<Vec<u8>>, InstallError> {
        let (before, text) = (self.before.clone().map(|bytes| bytes.0), Change::text(current.as_deref()));
        if text == self.after {
            return Ok(before);
        }
        // A config or a plugin that was edited since is the user's own.
        if current.is_none() || path.ends_with(CONFIG_FILE) || path.extension() == Some("js".as_ref()) {
            return Ok(current);
        }
        let parse = |text: String| SettingsFile::parse(Document { path: path.to_owned(), text });
        let (old, new) = (parse(Change::text(before.as_deref()))?, parse(self.after.clone())?);
        let mut file = parse(text)?;
        file.value =
            revert(Some(&old.value), Some(&new.value), &file.value).unwrap_or_else(|| Map::new().into());
        Ok(Some(file.text()?.into_bytes()))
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
