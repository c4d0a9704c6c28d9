//! What a session's commands did that the broker judged.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::core::approval::Approver;
use crate::core::log::event::{Decided, Released};
use crate::core::log::{Event, Record};
use crate::core::model::{ActionId, Effect, RequestId, ToolName};
use crate::core::util::text::count;

/// A command can make up hosts without end. Past this many, new ones are counted together.
const MAX_HOSTS: usize = 100;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Effects {
    /// How many of each were judged. Only those that were stopped, or are L4, are among the calls too.
    pub judged: BTreeMap<ToolName, u64>,
    /// How many commands reached each host.
    pub hosts: BTreeMap<String, u64>,
    #[serde(skip)]
    signed: HashMap<ActionId, SignedCommand>,
}

#[derive(Clone, Debug)]
struct SignedCommand {
    request: RequestId,
    signers: Vec<Approver>,
    /// The tool of each forecast, until it has served an effect.
    unspent: Vec<Option<ToolName>>,
}

impl Effects {
    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Decided(decided) if decided.tool.is_effect() => {
                *self.judged.entry(decided.tool.clone()).or_default() += 1;
            }
            Event::Connection(reached) if reached.verdict == Effect::Allow => {
                let host = format!("{}:{}", reached.host, reached.port);
                let has_room = self.hosts.len() < MAX_HOSTS || self.hosts.contains_key(&host);
                *self.hosts.entry(if has_room { host } else { "(other hosts)".to_owned() }).or_default() += 1;
            }
            _ => {}
        }
    }

    /// Notes whose signatures on a command verify.
    pub(super) fn released(&mut self, released: &Released, signers: &[Approver]) {
        let unspent: Vec<_> = released.forecasts.iter().map(|forecast| Some(forecast.tool.clone())).collect();
        if !unspent.is_empty() {
            let command =
                SignedCommand { request: released.request.clone(), signers: signers.to_vec(), unspent };
            self.signed.insert(released.action.clone(), command);
        }
    }

    /// The grant of the command that foretold an effect. Each forecast serves one.
    pub(super) fn spend(&mut self, effect: &Decided) -> Option<(RequestId, Vec<Approver>)> {
        let command = self.signed.get_mut(effect.cause.as_ref()?)?;
        command.unspent.get_mut(effect.foretold?)?.take_if(|tool| *tool == effect.tool)?;
        Some((command.request.clone(), command.signers.clone()))
    }

    /// An effect is what a command did on the network, or had signed.
    pub fn summary(&self) -> Option<String> {
        let each: Vec<_> = self.judged.iter().map(|(tool, number)| format!("{number} {tool}")).collect();
        let all = count(self.judged.values().sum::<u64>(), "effect");
        (!each.is_empty())
            .then(|| format!("Lodestar judged {all} of commands in the sandbox: {}.", each.join(", ")))
    }
}
