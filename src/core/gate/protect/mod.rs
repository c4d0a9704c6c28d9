//! Files that are guarded whatever the policy says: Lodestar's own, the clients' hook settings, and
//! the places where secrets are kept.

mod outside;
mod revision;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use self::outside::Outside;
pub use self::revision::revise;
pub use self::settings::{SettingsReview, review_settings_with};
use super::Facts;
use crate::core::config::{Protect, Setup};
use crate::core::model::{BuiltinRule, Effect, Finding, Stage};
use crate::core::scan::is_dotenv;
use crate::core::shell::Risk;
use crate::core::util::files::FileError;
use crate::core::util::paths::{self, Access, Located, PathPattern, PathSet, Places, Touch};

/// Each set is built when a call first needs it, since most calls need one or none.
pub struct Protected {
    keys: PathSet,
    /// The config, the policy, the log, any audit file and the running binary.
    own_files: Vec<PathBuf>,
    configured: Protect,
    governance: OnceLock<PathSet>,
    credential_stores: OnceLock<PathSet>,
    secret_files: OnceLock<PathSet>,
    /// Each pack's credential stores and secret files.
    required: OnceLock<Vec<[PathSet; 2]>>,
    outside: Outside,
}

impl Protected {
    pub fn new(setup: &Setup) -> Result<Self, FileError> {
        let keys = setup.home.outside_keys().all()?.into_iter().chain([setup.home.root().to_owned()]);
        let mut own_files: Vec<_> = setup.files().map(Path::to_owned).collect();
        own_files.push(setup.log_root().join(setup.project_id().as_str()));
        own_files.extend(setup.audit_file.clone());
        own_files.extend(std::env::current_exe());
        own_files.extend(std::env::args_os().next().map(PathBuf::from).filter(|link| link.is_absolute()));
        Ok(Self {
            keys: keys.map(|path| PathPattern::literal(&path)).collect(),
            own_files,
            configured: setup.config.protect.clone(),
            governance: OnceLock::new(),
            credential_stores: OnceLock::new(),
            secret_files: OnceLock::new(),
            required: OnceLock::new(),
            outside: Outside::new(setup.config.protect.writable.clone()),
        })
    }

    /// One finding a rule, however many files fall under it.
    pub fn judge(&self, places: &Places, facts: &Facts, findings: &mut Vec<Finding>) {
        for touch in facts.touches.iter().filter(|touch| touch.access != Access::List) {
            let found = self.objection(places, &places.locate(touch)).map(|found| {
                if found.is(BuiltinRule::Governance) && !self.is_own(touch) {
                    return settings::judge(places, &facts.call, touch).unwrap_or(found);
                }
                let is_masked = facts.handling.masks_settings && is_dotenv(&touch.real);
                if found.is(BuiltinRule::SecretFile) && is_masked {
                    let reason = format!("{} is shown with its values masked", touch.named.display());
                    return Finding::new(Stage::Scan, Effect::Allow, BuiltinRule::ValuesMasked, reason);
                }
                found
            });
            findings.extend(found.filter(|new| findings.iter().all(|old| old.rule != new.rule)));
        }
        findings.extend(facts.harmed_outside.as_ref().map(|path| {
            let reason = format!(
                "it {} ({}); `protect.writable` in the config lists what may be changed unasked",
                Risk::WriteOutside.description(),
                path.display()
            );
            Finding::named(Stage::Floor, Effect::Hold, Risk::WriteOutside.word(), reason)
        }));
    }

    /// The first of `touches` that does harm outside the project. `served` are the folders that the
    /// tool's server was given.
    pub fn harmed_outside<'a>(
        &self,
        places: &Places,
        touches: &'a [Touch],
        served: &[PathBuf],
    ) -> Option<&'a Touch> {
        touches.iter().find(|touch| self.outside.is_harmed(places, touch, served))
    }

    /// Whether a touch writes what an agent remembers from one conversation to the next.
    pub fn is_memory(&self, places: &Places, touch: &Touch) -> bool {
        self.outside.is_remembered(places, touch)
    }

    /// Whether this use of a file would be held or denied.
    pub fn guards(&self, places: &Places, touch: &Touch) -> bool {
        self.objection(places, &places.locate(touch)).is_some()
    }

    fn is_own(&self, touch: &Touch) -> bool {
        self.own_files.iter().any(|own| touch.real.starts_with(paths::real(own)))
    }

    /// Whether the config itself lists it as a file of secrets.
    pub fn is_named_secret(&self, places: &Places, touch: &Touch) -> bool {
        let located = places.locate(touch);
        self.configured.secret_files.catches(&located).is_some()
            || self.caught_by_pack(places, &located, |[_, files]| files).is_some()
    }

    /// The first pack whose `chosen` set has the file, with the pattern. `./` is the project's root, and also
    /// that of the git work tree which the file is in.
    fn caught_by_pack(
        &self,
        places: &Places,
        located: &Located,
        chosen: fn(&[PathSet; 2]) -> &PathSet,
    ) -> Option<(&str, &str)> {
        self.required(places).find_map(|(pack, sets)| {
            let set = chosen(sets);
            let in_own_tree = || {
                let touch = std::slice::from_ref(located.touch);
                let trees = set.depends_on_project().then(|| places.other_trees(touch))?;
                trees.iter().find_map(|(tree, all)| all.iter().find_map(|one| set.catches(&tree.locate(one))))
            };
            Some((pack, set.catches(located).or_else(in_own_tree)?))
        })
    }

    fn required(&self, places: &Places) -> impl Iterator<Item = (&str, &[PathSet; 2])> {
        let packs = &self.configured.required;
        let sets = |(_, own): &(String, Protect)| {
            [&own.credential_stores, &own.secret_files].map(|set| match set.is_empty() {
                true => PathSet::default(),
                false => secrets("", set, &own.except, places),
            })
        };
        let sets = self.required.get_or_init(|| packs.iter().map(sets).collect());
        packs.iter().map(|(name, _)| name.as_str()).zip(sets)
    }

    fn objection(&self, places: &Places, located: &Located) -> Option<Finding> {
        let touch = located.touch;
        let finding = |stage, effect, rule: BuiltinRule, pattern: &str, what: &str| {
            Finding::new(stage, effect, rule, format!("{} reaches {what} ({pattern})", touch.named.display()))
        };
        if let Some(pattern) = self.keys.catches(located) {
            let what = "Lodestar's keys and state, which no governed call may touch";
            return Some(finding(Stage::SelfProtection, Effect::Deny, BuiltinRule::Keys, pattern, what));
        }
        if touch.access == Access::Write
            && let Some(pattern) = self.governance(places).catches(located)
        {
            let what = "the files that govern this agent, which only a person may change";
            return Some(finding(
                Stage::SelfProtection,
                Effect::Deny,
                BuiltinRule::Governance,
                pattern,
                what,
            ));
        }
        let Protect { credential_stores, secret_files, except, .. } = &self.configured;
        let store = |pattern| {
            finding(Stage::Scan, Effect::Deny, BuiltinRule::CredentialStore, pattern, "a credential store")
        };
        let stores = || secrets(include_str!("credential-stores.txt"), credential_stores, except, places);
        let of_pack = self
            .caught_by_pack(places, located, |[stores, _]| stores)
            .map(|(pack, pattern)| store(pattern).of_pack(pack));
        let denial =
            of_pack.or_else(|| self.credential_stores.get_or_init(stores).catches(located).map(store));
        if denial.is_some() {
            return denial;
        }
        let file = |pattern| {
            let what = "a file that usually holds secrets";
            finding(Stage::Scan, Effect::Hold, BuiltinRule::SecretFile, pattern, what)
        };
        let files = || secrets(include_str!("secret-files.txt"), secret_files, except, places);
        let of_pack = self
            .caught_by_pack(places, located, |[_, files]| files)
            .map(|(pack, pattern)| file(pattern).of_pack(pack));
        let hold = of_pack.or_else(|| self.secret_files.get_or_init(files).catches(located).map(file))?;
        // Making a new `.env` discloses nothing, and a virtual environment is often called one.
        let is_harmless =
            (touch.access == Access::Write && !touch.real.exists()) || is_in_virtualenv(&touch.real);
        (!is_harmless).then_some(hold)
    }

    fn governance(&self, places: &Places) -> &PathSet {
        self.governance.get_or_init(|| {
            let own = self.own_files.iter().map(|path| PathPattern::literal(path));
            followed(with_moved(include_str!("governance.txt"), places).chain(own), places)
        })
    }
}

fn secrets(list: &str, more: &PathSet, except: &PathSet, places: &Places) -> PathSet {
    let exceptions = except.patterns().filter_map(|kept| format!("!{}", kept.as_str()).try_into().ok());
    let listed = (!list.is_empty()).then(|| with_moved(list, places)).into_iter().flatten();
    followed(listed.chain(more.patterns().cloned()).chain(exceptions), places)
}

/// The credential stores that are there now, and those that are named in full.
pub fn credential_stores(places: &Places, configured: &Protect) -> Vec<PathBuf> {
    let anchored =
        shipped(include_str!("credential-stores.txt")).filter(|line| !line.as_str().starts_with("**"));
    let all = configured.required.iter().map(|(_, own)| own).chain([configured]);
    let added = all.flat_map(|own| own.credential_stores.patterns().cloned());
    anchored.chain(added).collect::<PathSet>().on_disk(places)
}

/// The patterns, none with a wildcard but a leading `**/`, of the files that govern an agent.
pub fn governing_files() -> impl Iterator<Item = &'static str> {
    lines(include_str!("governance.txt"))
}

/// The files in a project that the sandbox freezes, from its root.
pub fn frozen_in_project() -> impl Iterator<Item = &'static str> {
    let governing = governing_files().filter(|path| !path.starts_with(['~', '/']));
    let governing = governing.map(|path| path.trim_start_matches("**/").trim_start_matches("./"));
    governing.chain(lines(include_str!("obeyed.txt")))
}

fn is_in_virtualenv(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.ends_with(".env") && folder.join("pyvenv.cfg").exists())
}

fn lines(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.starts_with('#'))
}

/// A test checks that every line parses.
fn shipped(list: &str) -> impl Iterator<Item = PathPattern> {
    lines(list).filter_map(|line| line.to_owned().try_into().ok())
}

/// A list's patterns, and those for where the environment has put the same files.
fn with_moved(list: &str, places: &Places) -> impl Iterator<Item = PathPattern> {
    let moves = places.moves();
    let in_home = lines(list).filter_map(|line| line.strip_prefix("~/").or(line.strip_prefix("**/")));
    let moved = in_home.flat_map(|path| moves.of(path));
    let moved = moved.map(|(folder, rest)| PathPattern::escape(&folder.to_string_lossy()) + rest);
    shipped(list).chain(moved.filter_map(|line| line.try_into().ok()).collect::<Vec<_>>())
}

fn followed(patterns: impl Iterator<Item = PathPattern>, places: &Places) -> PathSet {
    let mut set: PathSet = patterns.collect();
    set.follow_links(places);
    set
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_pattern_parses() {
        for list in [
            include_str!("governance.txt"),
            include_str!("credential-stores.txt"),
            include_str!("secret-files.txt"),
            include_str!("system.txt"),
            include_str!("agent-memory.txt"),
            include_str!("agent-scratch.txt"),
        ] {
            PathSet::new(lines(list)).unwrap();
        }
    }
}
