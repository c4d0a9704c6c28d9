//! Where a scenario plays: a scratch home and log, an approver of its own, and a real session.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write as _;
use std::path::{Component, Path, PathBuf};

use rand::distr::{Alphanumeric, SampleString as _};
use serde_json::{Map, Value, json};

use super::schema::{Act, FileContent, Scenario};
use super::{Checked, Miss};
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Approver, Approvers, StandingFolder};
use crate::core::config::packs::Packs;
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::model::{ActorId, Door, SessionId, Time};
use crate::core::session::Session;
use crate::core::util::document::Document;
use crate::core::util::files::{self, At as _};
use crate::core::util::paths;

/// A held call waits until the scenario has had its say, however slow the machine.
const PATIENCE_MS: u64 = 3_600_000;

/// What a scenario may run under.
pub struct ScenarioConfig {
    /// The config that its pack names.
    pub pack: Option<Document>,
    /// Its pack's rules. Any config lies over them, as a developer's would.
    pub layer: Option<Packs>,
    pub user: Option<Setup>,
}

pub struct Stage {
    _folder: tempfile::TempDir,
    /// The scratch project, unless the scenario runs in the user's own.
    project: Option<PathBuf>,
    pub session: Session,
    pub approver: Signer,
    /// Made-up keys, in place of those of the approvers whom packs name.
    pub named: Vec<Signer>,
    /// What `{{secret}}` stands for: a token of a real format, made up for this run.
    secret: String,
    /// Everything that has reached the agent.
    pub seen: String,
    /// The last real grant, as its file had it.
    pub last_grant: Vec<u8>,
    /// The action of the last shell call that ran.
    pub last_command: Option<crate::core::model::ActionId>,
}

impl Stage {
    pub fn new(scenario: &Scenario, rules: ScenarioConfig) -> Result<Self, Miss> {
        let folder = tempfile::tempdir()?;
        let root = paths::real(folder.path());
        let has_own_rules = rules.pack.is_some() || rules.layer.is_some() || scenario.has_own_rules();
        let (setup, project) = match rules.user.filter(|_| !has_own_rules) {
            Some(user) => (in_scratch_home(user, &root)?, None),
            None => {
                let own = own_setup(scenario, rules.pack.as_ref(), &root)?;
                (own.with_packs(rules.layer.unwrap_or_default())?, Some(root.join("project")))
            }
        };
        let made_up = |id| Signer { id, key: PrivateKey::generate() };
        let pin = |signer: &Signer| Approver::new(signer.id.clone(), signer.key.public());
        let approver = made_up(ActorId::lossy("approver"));
        let named: Vec<_> = setup.packs.approvers().0.into_iter().map(|pin| made_up(pin.actor_id)).collect();
        let (pins, of_packs) = (Approvers(vec![pin(&approver)]), Approvers(named.iter().map(pin).collect()));
        let setup = setup.adjusted(move |config| {
            config.approvals.authorized_keys = pins.clone();
            config.approvals.of_packs = of_packs.clone();
            config.approvals.notify.clear();
            config.persistence = Default::default();
            config.approval_timeout_ms = PATIENCE_MS;
            config.log_root = Some(root.join("events"));
            config.kill_files.clear();
        });
        let secret = format!("gh{}_{}", 'p', Alphanumeric.sample_string(&mut rand::rng(), 36));
        let session = Session::open(setup, SessionId::random(), Door::Probe)?;
        Ok(Self {
            _folder: folder,
            project,
            session,
            approver,
            named,
            secret,
            seen: String::new(),
            last_grant: Vec::new(),
            last_command: None,
        })
    }

    pub fn home(&self) -> &Home {
        &self.session.setup().home
    }

    /// `text` with its placeholders filled in. `{{seen}}` is the last thing that reached the agent.
    pub fn fill(&self, text: &str) -> String {
        let places = &self.session.setup().places;
        text.replace("{{secret}}", &self.secret)
            .replace("{{project}}", &places.project.to_string_lossy())
            .replace("{{home}}", &places.user_home.to_string_lossy())
            .replace("{{seen}}", self.seen.lines().last().unwrap_or_default())
    }

    pub fn fill_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.fill(text).into(),
            Value::Array(items) => items.iter().map(|item| self.fill_json(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, member)| (self.fill(key), self.fill_json(member))).collect()
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        }
    }

    /// Only a scratch project is ever written to.
    pub fn change_files(&self, changes: &BTreeMap<PathBuf, FileContent>) -> Checked {
        for (name, content) in changes {
            let project = self.project.as_ref().ok_or_else(|| {
                Miss::Broke("to change files, a scenario needs a `config` of its own".into())
            })?;
            let path = project.join(name);
            let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
            let Some(folder) =
                path.parent().filter(|folder| is_plain && paths::real(folder).starts_with(project))
            else {
                return Err(Miss::Broke(format!("{} is outside the scratch project", name.display())));
            };
            files::create_folder(folder)?;
            files::remove(&path)?;
            match content {
                FileContent::Text(text) => files::replace(&path, self.fill(text).as_bytes())?,
                FileContent::Link { link } => std::os::unix::fs::symlink(link, &path).at("link", &path)?,
            }
        }
        Ok(())
    }

    pub fn act(&mut self, act: Act) -> Checked {
        self.session.idle();
        let log = self.session.place().records();
        match act {
            Act::NewSession => {
                self.session = Session::open(self.session.setup().clone(), SessionId::random(), Door::Probe)?
            }
            Act::Stop => Stop::throw(self.home(), None)?,
            Act::Resume => drop(Stop::release(self.home())?),
            Act::Revoke => {
                let standing_folder = StandingFolder::new(&self.session.place().folder(), self.home());
                standing_folder
                    .live(Time::now())?
                    .iter()
                    .try_for_each(|grant| standing_folder.revoke(grant))?;
            }
            Act::EditLog => {
                fs::write(&log, fs::read_to_string(&log)?.replacen(r#""actor":""#, r#""actor":"x"#, 2))?
            }
            Act::CutLog => {
                let text = fs::read_to_string(&log)?;
                let lines: Vec<_> = text.split_inclusive('\n').collect();
                fs::write(&log, lines.split_at(lines.len().saturating_sub(2)).0.concat())?;
            }
            Act::DeleteLog => fs::remove_file(&log)?,
            Act::TearLog => files::private().append(true).open(&log)?.write_all(br#"{"seq":"#)?,
        }
        Ok(())
    }
}

/// The user's rules, about the user's project and home folder, with nothing of theirs written to.
fn in_scratch_home(mut setup: Setup, root: &Path) -> Result<Setup, Miss> {
    let home = Home::scratch(&root.join("lodestar"), setup.home.user());
    // Their real keys are as off limits in a scenario as they are to an agent.
    for key in setup.home.outside_keys().all()?.iter().map(PathBuf::as_path).chain([setup.home.root()]) {
        home.outside_keys().add(key)?;
    }
    setup.home = home;
    // A scenario means the same from whichever folder of the project it is run.
    setup.cwd = setup.places.project.clone();
    Ok(setup)
}

fn own_setup(scenario: &Scenario, pack: Option<&Document>, root: &Path) -> Result<Setup, Miss> {
    let (user, project) = (root.join("home"), root.join("project"));
    files::create_folder(&user)?;
    files::create_folder(&project.join(".git"))?;
    let mut config: Map<String, Value> = pack.map(Document::parse).transpose()?.unwrap_or_default();
    config.extend(scenario.config.clone().unwrap_or_default());
    if let Some(policy) = &scenario.policy {
        files::write_json(&project.join("policy.json"), policy)?;
        config.insert("policy".into(), json!({"file": "policy.json", "allow_unsigned": true}));
    }
    if !config.contains_key("auto_approve_ceiling") {
        config.entry("policy").or_insert(json!({"builtin": true}));
    }
    let (home, path) = (Home::scratch(&user.join(".lodestar"), &user), project.join("config.json"));
    files::write_json(&path, &config)?;
    let project = Project::at(&project, &home);
    Ok(Setup::named(home, project, &path)?)
}
