//! Helpers shared by the unit tests.

use std::fs;
use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::config::{Project, Setup};
use super::home::Home;
use super::model::{Call, Grade};
use super::util::json::Json;

/// Property tests draw the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// A scratch home and project.
pub struct World {
    _folder: tempfile::TempDir,
    pub home: Home,
    pub project: PathBuf,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (user, project) = (root.join("home"), root.join("app"));
        fs::create_dir_all(&user).unwrap();
        fs::create_dir_all(project.join(".git")).unwrap();
        Self { _folder: folder, home: Home::new(&user.join(".lodestar"), &user), project }
    }

    /// Writes a file, relative to the project.
    pub fn write(&self, path: &str, text: impl ToString) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        path
    }

    pub fn builtin(&self) -> Setup {
        Setup::builtin(self.home.clone(), Project::around(&self.project, &self.home))
    }

    /// A setup from this config, as if it were named on a command line.
    pub fn setup(&self, config: Value) -> Setup {
        let path = self.write("proxy.config.json", config);
        Setup::named(self.home.clone(), Project::around(&self.project, &self.home), &path).unwrap()
    }
}

pub fn call(tool: &str, arguments: Value) -> Call {
    Call::new(tool.into(), Json::of(&arguments).unwrap())
}

/// A `tool_defaults` entry.
pub fn grade(level: i64) -> Value {
    serde_json::to_value(Grade::usual(level.try_into().unwrap())).unwrap()
}
