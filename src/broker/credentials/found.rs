//! What the user's settings say, before any program is run: which hosts are services, and which have a login.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::{Form, Kind, Login, STAND_IN, Secret, Source, User, forges, git, registries};
use crate::core::config::{BaseUrl, Service, Setup};
use crate::core::util::pattern;
use crate::sandbox::Sandbox;

#[derive(Default)]
pub struct Found {
    pub sites: Vec<(Service, BaseUrl)>,
    /// Files of certificates that the user's tools are set to trust.
    pub roots: Vec<PathBuf>,
    pub(super) logins: Vec<Login>,
    /// What to set inside.
    pub(super) variables: BTreeMap<String, String>,
    /// Settings files, and lines to add to each inside.
    pub(super) npm_lines: Vec<(PathBuf, String)>,
}

impl User {
    pub fn find(&self) -> Found {
        let mut found = Found::default();
        for (base, config) in &self.credentials {
            let secret = match config.variable.as_deref().map(|name| (name, self.variable(name))) {
                Some((_, Some(value))) => Secret::Known(value.to_owned()),
                Some((name, None)) => {
                    Secret::Missing(format!("{name} is not set where Lodestar was started"))
                }
                None => Secret::Printed(config.command.clone()),
            };
            let (before, after) = config.around_secret();
            let form = Form::Between(before.to_owned(), after.to_owned());
            found.add(base.clone(), Kind::Configured, Source { header: config.header.clone(), form, secret });
        }
        registries::find_to_install(self, &mut found);
        let mut others = Found::default();
        let rest = if self.is_for_task { &mut others } else { &mut found };
        forges::find(self, rest);
        registries::find_to_publish(self, rest);
        found.sites.extend(others.sites);
        found.roots.extend(git::roots(self));
        found
    }
}

/// Keeps the config's secrets out of a sandbox, whatever their names look like, and whether or not it is lent them.
pub fn replace_configured(sandbox: &mut Sandbox, setup: &Setup) {
    let names = setup.config.credentials.values().filter_map(|credential| credential.variable.as_deref());
    names.filter(|name| !is_let_in(setup, name)).for_each(|name| sandbox.set(name, STAND_IN));
}

/// A variable that the user has let in is left as it is.
fn is_let_in(setup: &Setup, name: &str) -> bool {
    let mut allowed = setup.config.sandbox.allow_env.iter();
    allowed.any(|wanted| pattern::stars(&wanted.to_uppercase(), &name.to_uppercase()))
}

impl Found {
    pub(super) fn add(&mut self, base: BaseUrl, kind: Kind, source: Source) {
        self.logins.push(Login { base, kind, source, credential: OnceLock::new() });
    }

    pub(super) fn stand_in<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) {
        self.variables.extend(names.into_iter().map(|name| (name.to_owned(), STAND_IN.to_owned())));
    }

    pub fn give_stand_ins(&self, sandbox: &mut Sandbox, setup: &Setup) {
        for (name, value) in self.variables.iter().filter(|(name, _)| !is_let_in(setup, name)) {
            sandbox.set(name, value);
        }
        for (path, lines) in &self.npm_lines {
            sandbox.append(path, lines);
        }
    }
}
