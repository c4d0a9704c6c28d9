//! Which hosts a call may reach.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Contact, Host, HostClass, HostPattern};
use crate::core::model::{Effect, Finding, Stage, ToolName};
use crate::core::util::pattern::stars;

/// Limits on the hosts that calls name, whatever the policy allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Egress {
    /// If any are given, every other host is denied.
    pub allowed_domains: Vec<HostPattern>,
    /// Always denied.
    pub blocked_domains: Vec<HostPattern>,
    /// Hosts that `loopback`, `private` and `link_local` do not apply to.
    pub allowed_internal: Vec<HostPattern>,
    /// This machine.
    pub loopback: Effect,
    /// Private ranges, and names that only a local network resolves.
    pub private: Effect,
    pub link_local: Effect,
    /// Cloud metadata services.
    pub metadata: Effect,
    /// Tools that none of this applies to, by their own name or a glob over the full one.
    pub except_tools: Vec<String>,
    /// The limits of each pack, by its name. They apply beside these.
    #[serde(skip)]
    pub required: Vec<(String, Egress)>,
}

impl Default for Egress {
    fn default() -> Self {
        Self {
            allowed_domains: Vec::new(),
            blocked_domains: Vec::new(),
            allowed_internal: Vec::new(),
            loopback: Effect::Allow,
            private: Effect::Hold,
            link_local: Effect::Deny,
            metadata: Effect::Deny,
            except_tools: Vec::new(),
            required: Vec::new(),
        }
    }
}

impl Egress {
    /// The strictest objection to any of `contacts`.
    pub fn judge(&self, tool: &ToolName, contacts: &[Contact]) -> Option<Finding> {
        self.strictest(|limits| limits.own_of_call(tool, contacts))
    }

    /// Of these limits' objection and each pack's. A pack's wins a tie, since less can answer it.
    fn strictest(&self, ask: impl Fn(&Self) -> Option<Finding>) -> Option<Finding> {
        let of_packs = self.required.iter().filter_map(|(pack, limits)| Some(ask(limits)?.of_pack(pack)));
        ask(self).into_iter().chain(of_packs).max_by_key(|finding| finding.effect)
    }

    fn own_of_call(&self, tool: &ToolName, contacts: &[Contact]) -> Option<Finding> {
        if self.except_tools.iter().any(|pattern| stars(pattern, tool.as_str()) || pattern == tool.bare()) {
            return None;
        }
        contacts
            .iter()
            .rev()
            .filter_map(|contact| self.objection(contact))
            .max_by_key(|finding| finding.effect)
    }

    /// The objection to a connection that no tool's call asked for.
    pub fn of_host(&self, host: &Host) -> Option<Finding> {
        self.strictest(|limits| limits.objection(&Contact { host: host.clone(), mentioned: false }))
    }

    /// The objection to an address that the allowed `host` resolves to.
    pub fn of_address(&self, host: &Host, address: &Host) -> Option<Finding> {
        self.strictest(|limits| limits.own_of_address(host, address))
    }

    fn own_of_address(&self, host: &Host, address: &Host) -> Option<Finding> {
        // The list of allowed domains is of names, and the name has passed it.
        let mut rules = Self { allowed_domains: Vec::new(), required: Vec::new(), ..self.clone() };
        if HostPattern::lists(&self.allowed_internal, host) {
            rules.allowed_internal = HostPattern::try_from("*".to_owned()).into_iter().collect();
        }
        // Some VPNs answer for every public name with an address from this range.
        let is_stand_in =
            matches!(address.address(), Some(IpAddr::V4(it)) if matches!(it.octets(), [198, 18 | 19, ..]));
        let finding =
            rules.of_host(address).filter(|finding| finding.effect == Effect::Deny || !is_stand_in)?;
        Some(Finding { reason: format!("{host} resolves to {address}: {}", finding.reason), ..finding })
    }

    /// Whether a finding came from [`judge`](Self::judge).
    pub fn made(finding: &Finding) -> bool {
        finding.stage == Stage::Scan && finding.rule.starts_with("egress.")
    }

    fn objection(&self, Contact { host, mentioned }: &Contact) -> Option<Finding> {
        let finding = |effect, rule: &str, what: &str| {
            Some(Finding::named(Stage::Scan, effect, format!("egress.{rule}"), format!("{host} {what}")))
        };
        if HostPattern::lists(&self.blocked_domains, host) {
            return finding(Effect::Deny, "blocked_domains", "is a blocked host");
        }
        if !self.allowed_domains.is_empty() && !HostPattern::lists(&self.allowed_domains, host) {
            return finding(Effect::Deny, "allowed_domains", "is not among the allowed hosts");
        }
        let class = host.class();
        let (effect, what) = match class {
            HostClass::Public => return None,
            HostClass::Loopback => (self.loopback, "is this machine"),
            HostClass::Private => (self.private, "is on a private network"),
            HostClass::LinkLocal => (self.link_local, "is a link-local address"),
            HostClass::Metadata => {
                (self.metadata, "is a cloud metadata service, which hands out credentials")
            }
        };
        let is_exempt = class != HostClass::Metadata && HostPattern::lists(&self.allowed_internal, host);
        if effect == Effect::Allow || is_exempt || *mentioned {
            None
        } else {
            finding(effect, class.word(), what)
        }
    }
}
