//! The recent commands whose permits foretold effects. A command's children can outlive it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::push_bounded;
use crate::core::log::{Event, Record};
use crate::core::model::ActionId;

const MAX_COMMANDS: usize = 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Forecasts(VecDeque<Foretelling>);

#[derive(Debug, Serialize, Deserialize)]
pub struct Foretelling {
    action: ActionId,
    /// Of the record that let it through, which has the forecasts.
    pub offset: u64,
    /// The numbers of those that have served an effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spent: Vec<usize>,
}

impl Forecasts {
    pub fn of(&self, action: &ActionId) -> Option<&Foretelling> {
        self.0.iter().find(|command| command.action == *action)
    }

    pub(super) fn apply(&mut self, record: &Record) {
        let (action, forecasts) = match &record.event {
            Event::Released(released) => (&released.action, &released.forecasts),
            Event::Decided(decided) => {
                let cause = self.0.iter_mut().find(|command| Some(&command.action) == decided.cause.as_ref());
                if let Some(cause) = cause {
                    cause.spent.extend(decided.foretold.filter(|number| !cause.spent.contains(number)));
                }
                (&decided.action, &decided.forecasts)
            }
            _ => return,
        };
        if !forecasts.is_empty() {
            let command = Foretelling { action: action.clone(), offset: record.offset, spent: Vec::new() };
            push_bounded(&mut self.0, command, MAX_COMMANDS);
        }
    }
}
