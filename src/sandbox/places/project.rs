//! The files in a project that something outside obeys.

use std::path::Path;

use super::usual;
use crate::core::config::Setup;
use crate::core::gate::protect;
#[cfg(target_os = "linux")]
use crate::core::util::document::Document;
use crate::core::util::paths::Search;
use crate::sandbox::{Access, Sandbox};

/// The frozen folders of a project that git obeys only once `core.hooksPath` leads into them.
pub fn hook_folders() -> impl Iterator<Item = &'static str> {
    usual().filter(|line| line.kind == "hooks").map(|line| line.path)
}

impl Sandbox {
    /// Freezes the files in a project's folder that git, an agent or an editor would obey unasked.
    pub(in crate::sandbox) fn freeze_steering(&mut self, folder: &Path) {
        for path in protect::frozen_in_project() {
            self.freeze(folder.join(path));
        }
        if folder == self.places.project {
            self.unused_hooks = hook_folders().map(|name| folder.join(name)).collect();
        }
    }

    /// Keeps a command from putting a program where one outside would be started by name. The project's own
    /// top folder is passed over, since `git` or `node` may be the name of anything there.
    pub(in crate::sandbox) fn freeze_started(&mut self, setup: &Setup) {
        let opened = setup.config.sandbox.writable(&setup.places);
        let search = Search::own(&setup.places, &setup.project.cwd, &opened);
        for folder in search.writable().filter(|folder| !setup.project.cwd.starts_with(folder)) {
            for line in usual().filter(|line| line.kind == "started") {
                for name in line.more.unwrap_or_default().split_whitespace().chain([line.path]) {
                    self.freeze(folder.join(name));
                }
            }
        }
    }

    /// Lets a project's install step write the hooks that it keeps among frozen files.
    pub(in crate::sandbox) fn copy_installed_hooks(&mut self, root: &Path) {
        for folder in usual().filter(|line| line.kind == "copied").map(|line| root.join(line.path)) {
            if folder.parent().is_some_and(|frozen| frozen.is_dir() && !frozen.is_symlink()) {
                // As the step would leave it, so that git does not see it.
                let _ = std::fs::create_dir(&folder)
                    .and_then(|()| std::fs::write(folder.join(".gitignore"), "*"));
                self.add(folder, Access::Copied);
            }
        }
    }
}

/// Whether a frozen file is empty, or has only settings that start nothing and allow nothing.
#[cfg(target_os = "linux")]
pub(in crate::sandbox) fn says_only_what_is_harmless(path: &Path) -> bool {
    fn are_harmless(settings: &serde_json::Value, starts: &str) -> bool {
        let is_harmless = |(name, value): (&String, _)| match name.starts_with('[') {
            true => are_harmless(value, starts),
            false => starts.split(' ').any(|start| name.starts_with(start)),
        };
        settings.as_object().is_some_and(|all| all.iter().all(is_harmless))
    }
    let line = usual().find(|line| line.kind == "harmless" && path.ends_with(line.path));
    line.and_then(|line| line.more).zip(Document::text_if_ordinary(path)).is_some_and(|(starts, text)| {
        let settings: Result<Option<serde_json::Value>, _> =
            jsonc_parser::parse_to_serde_value(&text, &Default::default());
        settings.is_ok_and(|settings| settings.is_none_or(|settings| are_harmless(&settings, starts)))
    })
}
