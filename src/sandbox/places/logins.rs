//! Hiding credential stores, and showing tools' settings without their logins.

use std::path::PathBuf;

use super::{Line, lines, spellings, usual};
use crate::core::util::document::Document;
use crate::core::util::paths;
use crate::sandbox::git::config::GitConfig;
use crate::sandbox::settings::Format;
use crate::sandbox::{Access, Sandbox, profile};

/// A bound on the files of settings that include one another.
const MAX_SETTINGS: usize = 128;

impl Sandbox {
    pub(in crate::sandbox) fn hide_credentials(&mut self, stores: &[PathBuf]) {
        let own = lines().filter(|line| matches!(line.kind, "hidden" | "private"));
        let own: Vec<_> =
            own.flat_map(|line| line.moved().into_iter().chain([self.expanded(line.path)])).collect();
        let moves = self.moves();
        let hidden: Vec<_> = stores.iter().chain(&own).flat_map(|path| spellings(&moves, path)).collect();
        for path in &hidden {
            self.hide(path);
        }
        for line in usual().filter(|line| line.kind == "blank") {
            for path in spellings(&moves, &self.expanded(line.path)) {
                let blank = Access::Blank(line.more.unwrap_or_default().to_owned());
                self.add(&path, if path.is_file() { blank } else { Access::Hidden });
            }
        }
        for (path, format, text, shown) in self.settings() {
            // What a shell reads may be a store that is hidden whole.
            let is_store = || hidden.iter().any(|store| paths::real(store) == paths::real(&path));
            let is_replaced = match format {
                Format::Shell => shown != text && !is_store(),
                _ => shown != text || hidden.contains(&path),
            };
            if is_replaced {
                self.add(path, Access::Blank(shown));
            }
        }
    }

    /// Where tools' settings may be.
    pub(in crate::sandbox) fn settings_files(&self) -> Vec<(PathBuf, Format)> {
        let moves = self.moves();
        let files = |line: Line| {
            let paths = spellings(&moves, &self.expanded(line.path)).into_iter().chain(line.moved());
            Some(paths.zip(std::iter::repeat(line.format()?)))
        };
        usual().filter(|line| line.format().is_some()).filter_map(files).flatten().collect()
    }

    /// Each of those files that is there, with its format, its text, and that text without its logins.
    pub(super) fn settings(&self) -> Vec<(PathBuf, Format, String, String)> {
        let (mut unread, mut found) = (self.settings_files(), Vec::<(PathBuf, _, _, _)>::new());
        while let Some((path, format)) = unread.pop().filter(|_| found.len() < MAX_SETTINGS) {
            let Some(text) = path.is_file().then(|| Document::text_if_ordinary(&path)).flatten() else {
                continue;
            };
            if let Some(config) = matches!(format, Format::Git).then(|| GitConfig::parse(&text)).flatten() {
                let includes =
                    config.entries().filter(|(key, _)| key.starts_with("include") && key.ends_with(".path"));
                let beside = |named| path.with_file_name("").join(self.expanded(named));
                unread.extend(includes.filter_map(|(_, named)| Some((beside(named?), format))));
            }
            if matches!(format, Format::Shell) {
                // What is in the project is its own, and git must not see it changed.
                let is_new = |file: &PathBuf| {
                    *file != path
                        && !found.iter().any(|(own, ..)| own == file)
                        && !(self.places.has_project() && paths::real(file).starts_with(&self.places.project))
                };
                let named = profile::sourced(&text).map(|named| self.expanded(&named));
                unread.splice(..0, named.filter(is_new).map(|file| (file, format)));
            }
            let shown = format.without_logins(&text);
            found.push((path, format, text, shown));
        }
        found
    }

    /// Adds a text to the settings that are shown at `path`, which need not be there.
    pub fn append(&mut self, path: impl Into<PathBuf>, text: &str) -> &mut Self {
        let path = path.into();
        let shown = match self.rules.iter().rfind(|rule| rule.path == path).map(|rule| &rule.access) {
            Some(Access::Blank(shown)) => shown.clone(),
            Some(Access::Hidden) => String::new(),
            _ => Document::text_if_ordinary(&path).map(|own| own + "\n").unwrap_or_default(),
        };
        self.add(path, Access::Blank(shown + text))
    }
}
