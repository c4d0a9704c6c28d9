//! Laying packs beneath a config. What they allow is added to it, and what they require it cannot lift.

use std::sync::Arc;

use super::Packs;
use super::rules::{Closable, EgressBounds, Settings};
use crate::core::config::{Config, LayerKind, Mode, Protect, Reach, SandboxConfig};
use crate::core::model::Effect;
use crate::core::model::hosts::Egress;
use crate::core::util::paths::PathSet;

impl Packs {
    pub(in crate::core::config) fn lay_under(&self, config: &mut Config) {
        for (pack, own) in self.settings() {
            config.mode = Mode::Enforce;
            config.required_grades.push(Arc::clone(&own.tool_defaults));
            config.programs.fill_from(&own.programs);
            config.limits.extend(own.limits.iter().cloned());
            config.egress.required.extend(own.egress.limits().map(|limits| (pack.name.clone(), limits)));
            config.egress.allowed_internal.extend(own.egress.allowed_internal.iter().cloned());
            config.protect.required.push((pack.name.clone(), own.protect.clone()));
            config.scanning.raise_to(&own.scanning);
            config.approvals.protected_branches.extend(own.approvals.protected_branches.iter().cloned());
            let (always, bound) = (&mut config.approvals.always, &own.approvals.always);
            always.max_days = least(always.max_days, bound.max_days);
            if let Some(allowed) = &bound.classes {
                always.classes.get_or_insert_with(|| allowed.clone()).retain(|kind| allowed.contains(kind));
            }
        }
        if let Some(persistence) = self.settings().find_map(|(_, own)| own.persistence.as_ref()) {
            config.persistence = persistence.clone();
        }
        config.approvals.of_packs = self.approvers();
        self.bound_protect(&mut config.protect);
        self.bound_sandbox(&mut config.sandbox);
    }

    fn bound_protect(&self, protect: &mut Protect) {
        let bound = |key, set: &mut PathSet, of: fn(&Settings) -> &PathSet| {
            let mut patterns = set.patterns().cloned().collect();
            self.bound_list(key, &mut patterns, |own| of(own).patterns().cloned().collect());
            *set = patterns.into_iter().collect();
        };
        bound(Closable::Except, &mut protect.except, |own| &own.protect.except);
        bound(Closable::Writable, &mut protect.writable, |own| &own.protect.writable);
        if self.settings().any(|(_, own)| own.closed.contains(&Closable::Except)) {
            for set in [&mut protect.credential_stores, &mut protect.secret_files] {
                *set = set.patterns().filter(|one| !one.as_str().starts_with('!')).cloned().collect();
            }
        }
    }

    /// It can be done again, as after a command line has added to the settings.
    pub fn bound_sandbox(&self, sandbox: &mut SandboxConfig) {
        self.bound_list(Closable::AllowRead, &mut sandbox.allow_read, |it| it.sandbox.allow_read.clone());
        self.bound_list(Closable::AllowWrite, &mut sandbox.allow_write, |it| it.sandbox.allow_write.clone());
        self.bound_list(Closable::AllowEnv, &mut sandbox.allow_env, |it| it.sandbox.allow_env.clone());
        self.bound_list(Closable::AllowHosts, &mut sandbox.allow_hosts, |it| it.sandbox.allow_hosts.clone());
        for (_, own) in self.settings() {
            sandbox.max_processes = least(sandbox.max_processes, own.sandbox.max_processes);
            sandbox.max_memory = least(sandbox.max_memory, own.sandbox.max_memory);
            // Nothing judges the connections of an open network.
            let limits_hosts = own.egress.limits().is_some() || own.closed.contains(&Closable::AllowHosts);
            let most = own.sandbox.network.or(limits_hosts.then_some(Reach::Brokered));
            if most == Some(Reach::None)
                || (most, sandbox.network) == (Some(Reach::Brokered), Some(Reach::Open))
            {
                sandbox.network = most;
            }
        }
    }

    /// Adds each pack's entries to a list, which keeps nothing from the layers over a pack that closes it.
    fn bound_list<T: PartialEq>(&self, key: Closable, list: &mut Vec<T>, of: impl Fn(&Settings) -> Vec<T>) {
        for kind in [LayerKind::Pack, LayerKind::Machine] {
            let layer = || self.settings().filter(move |(pack, _)| pack.kind == kind).map(|(_, own)| own);
            if layer().any(|own| own.closed.contains(&key)) {
                list.clear();
            }
            for entry in layer().flat_map(&of) {
                list.extend((!list.contains(&entry)).then_some(entry));
            }
        }
    }

    /// The last layer of packs, if a layer over it says otherwise what a program or a built-in tool does.
    /// That could keep a pack's rule from matching, so the call is also judged as that layer sees it.
    pub(in crate::core::config) fn overruled_by(&self, config: &Config) -> Option<LayerKind> {
        let regrades = |programs: &crate::core::shell::Catalogue, tools: &Grades| {
            !programs.is_empty() || tools.keys().any(|name| !name.starts_with("mcp."))
        };
        let last = self.settings().next_back()?.0.kind;
        if regrades(&config.programs, &config.tool_defaults) {
            return Some(last);
        }
        let mut users = self.settings().filter(|(pack, _)| pack.kind == LayerKind::Pack);
        let has_machines = self.settings().any(|(pack, _)| pack.kind == LayerKind::Machine);
        (has_machines && users.any(|(_, own)| regrades(&own.programs, &own.tool_defaults)))
            .then_some(LayerKind::Machine)
    }
}

type Grades = std::collections::BTreeMap<String, crate::core::model::Grade>;

impl EgressBounds {
    /// As a config's `egress`, unless it limits nothing.
    fn limits(&self) -> Option<Egress> {
        let classes = [self.loopback, self.private, self.link_local, self.metadata];
        let [loopback, private, link_local, metadata] = classes.map(|it| it.unwrap_or(Effect::Allow));
        let limits = !self.allowed_domains.is_empty()
            || !self.blocked_domains.is_empty()
            || classes.iter().any(|effect| *effect > Some(Effect::Allow));
        limits.then(|| Egress {
            allowed_domains: self.allowed_domains.clone(),
            blocked_domains: self.blocked_domains.clone(),
            allowed_internal: self.allowed_internal.clone(),
            loopback,
            private,
            link_local,
            metadata,
            except_tools: self.except_tools.clone(),
            required: Vec::new(),
        })
    }
}

fn least<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}
