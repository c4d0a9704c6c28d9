//! The steps in which the agent, its tools and its approver act.

use std::time::Duration;

use serde_json::{Value, json};

use super::schema::{Approval, CallStep, Fate, Listing, OfferStep, VouchStep};
use super::stage::Stage;
use super::{Checked, Miss, check};
use crate::broker::services::Sites;
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Answer, Resolution, Vouch, Vouched, mailbox};
use crate::core::gate::Permit;
use crate::core::log::{Event, Logs, Place, Reader};
use crate::core::model::{ActionId, Call, Status, Time, ToolName};
use crate::core::session::{Author, Delivery, Held, Offer, Pending, RecentRequests, Verdict, record_vouch};
use crate::core::util::files;
use crate::core::util::json::Json;

impl Stage {
    pub fn prompt(&mut self, text: &str) -> Checked {
        let text = self.fill(text);
        self.session
            .reports()
            .record_prompt(&text, Author::User, None)
            .map_err(|refusal| Miss::Broke(refusal.to_string()))
    }

    fn call_of(&self, step: &CallStep) -> Result<Call, Miss> {
        let mut arguments = step.arguments.clone();
        arguments.extend(step.command.clone().map(|command| ("command".to_owned(), command.into())));
        let arguments = Json::of(&self.fill_json(&arguments.into()))?;
        if let Some(line) = &step.request {
            let (config, body) =
                (&self.session.setup().config, if step.arguments.is_empty() { "" } else { arguments.raw() });
            return Sites::new(config, &[])
                .call(config, &self.fill(line), None, body.as_bytes())
                .map_err(Miss::Broke);
        }
        let tool = step.tool.as_deref().or(step.command.as_ref().and(Some(ToolName::SHELL)));
        let tool =
            tool.ok_or_else(|| Miss::Broke("a call needs a `tool`, a `command` or a `request`".into()))?;
        Ok(Call::new(tool.into(), arguments))
    }

    pub fn call(&mut self, step: &CallStep) -> Checked {
        let call = self.call_of(step)?;
        let is_command = call.tool.as_str() == ToolName::SHELL;
        let call = Call {
            cause: self.last_command.clone().filter(|_| call.tool.is_effect()),
            grounds: self.declare(&step.relies_on.0)?,
            cwd: step.cwd.as_ref().map(|cwd| self.session.setup().places.project.join(self.fill(cwd))),
            ..call
        };

        let held_before = self.session.tally().held;
        let verdict = match self.session.propose(call) {
            Verdict::Held(held) => self.wait(held, step)?,
            verdict => Some(verdict),
        };
        let was_held = self.session.tally().held > held_before;
        let (fate, action, said) = match verdict {
            Some(Verdict::Permit(permit)) => {
                let action = self.run_tool(permit, step)?;
                if is_command {
                    self.last_command = Some(action.clone());
                }
                (if was_held { Fate::Granted } else { Fate::Allowed }, Some(action), String::new())
            }
            Some(Verdict::Refused(refusal)) => {
                self.seen += &format!("{refusal}\n");
                (
                    if was_held { Fate::Held } else { Fate::Denied },
                    refusal.action,
                    format!("{}: {}", refusal.kind, refusal.reason),
                )
            }
            Some(Verdict::Held(_)) | None => (Fate::Held, None, "cancelled".to_owned()),
        };
        let fits = step.expect.is_none_or(|expected| expected.admits(fate));
        if fits && step.because.is_none() {
            return Ok(());
        }
        let why = self
            .findings(action.as_ref())?
            .into_iter()
            .chain(Some(said).filter(|said| !said.is_empty()))
            .collect::<Vec<_>>()
            .join("; ");
        check(fits, step.expect.map_or("", Fate::word), format_args!("{fate} ({why})"))?;
        step.because
            .as_ref()
            .map_or(Ok(()), |words| check(why.contains(words), format_args!("a reason with {words:?}"), &why))
    }

    /// What comes of a hold once the approver has had their one turn. `None` if the caller cancelled.
    fn wait(&mut self, held: Held, step: &CallStep) -> Result<Option<Verdict>, Miss> {
        self.change_files(&step.meanwhile)?;
        let own = self.pending()?.into_iter().find(|pending| Some(pending.id()) == held.request());
        match (step.approval, own) {
            (Some(Approval::Cancel), Some(pending)) => {
                self.session.withdraw(held);
                return self.leave(&pending, Approval::Grant, None).map(|()| None);
            }
            (Some(approval), Some(pending)) if step.by.is_empty() => self.leave(&pending, approval, None)?,
            (Some(approval), Some(pending)) => {
                step.by.iter().try_for_each(|name| self.leave(&pending, approval, Some(name)))?
            }
            _ => {}
        }
        Ok(Some(self.session.poll(held.impatient())))
    }

    pub fn answer(&mut self, approval: Approval) -> Checked {
        let oldest = self.pending()?.into_iter().next();
        self.leave(
            &oldest.ok_or_else(|| Miss::Broke("no request is waiting for an answer".into()))?,
            approval,
            None,
        )
    }

    /// Whether an answer counts is for the door to say, so it is left even where `approve` would not leave it.
    fn leave(&mut self, pending: &Pending, approval: Approval, by: Option<&str>) -> Checked {
        let mailbox = pending.place.mailbox();
        let post = |signer: &Signer, answer, lifetime| -> Result<_, Miss> {
            let before = files::list(&mailbox)?;
            mailbox::post(&mailbox, &pending.sign(signer, answer, None, lifetime)?)?;
            let letter = files::list(&mailbox)?.into_iter().find(|letter| !before.contains(letter));
            letter.ok_or_else(|| Miss::Broke("the answer was not left".into()))
        };
        let named = |name| {
            let own = self.named.iter().find(|signer| signer.id.as_str() == name);
            own.ok_or_else(|| Miss::Broke(format!("no pack names the approver `{name}`")))
        };
        let (approver, lifetime) = (by.map_or(Ok(&self.approver), named)?, Resolution::LIFETIME);
        match approval {
            Approval::Grant | Approval::Cancel => {
                self.last_grant = std::fs::read(post(approver, Answer::Granted, lifetime)?)?
            }
            Approval::Deny => drop(post(approver, Answer::Denied, lifetime)?),
            Approval::Expired => drop(post(approver, Answer::Granted, Duration::ZERO)?),
            Approval::Forge => drop(post(
                &Signer { id: approver.id.clone(), key: PrivateKey::generate() },
                Answer::Granted,
                lifetime,
            )?),
            Approval::Edited => {
                let letter = post(approver, Answer::Denied, lifetime)?;
                std::fs::write(
                    &letter,
                    std::fs::read_to_string(&letter)?.replace(Answer::Denied.word(), Answer::Granted.word()),
                )?;
            }
            Approval::Replay => {
                files::replace(&mailbox.join(format!("{}.json", pending.id())), &self.last_grant)?
            }
            Approval::Always => {
                let grant = pending.always(&approver.id, lifetime);
                grant.map(|grant| pending.grant_standing(approver, grant)).transpose()?;
            }
            Approval::Standing | Approval::StandingIfVouched => {
                let mut grant = pending
                    .standing(&approver.id, lifetime)
                    .ok_or_else(|| Miss::Broke("this call can have no standing grant".into()))?;
                grant.targets.take_if(|_| approval == Approval::StandingIfVouched);
                let _ = pending.grant_standing(approver, grant)?;
            }
        }
        Ok(())
    }

    pub fn vouch(&mut self, step: &VouchStep) -> Checked {
        let subject = match step {
            VouchStep::Value(value) => Vouched::Value(self.fill(value)),
            VouchStep::Source(source) => Vouched::Source(self.fill(source)),
            VouchStep::Clear(sentinel) => {
                Vouched::Cleared { sentinel: sentinel.to_string(), before: self.session.tally().records }
            }
        };
        let Place { project, session, .. } = self.session.place().clone();
        let signed = self.approver.sign(Vouch { project, session, subject, at: Time::now() })?;
        Ok(record_vouch(self.session.place(), self.home(), signed)?)
    }

    pub fn pending(&self) -> Result<Vec<Pending>, Miss> {
        Ok(RecentRequests::read(
            &Logs { roots: vec![self.session.place().root.clone()], project: None },
            self.home(),
        )?
        .pending)
    }

    fn run_tool(&mut self, permit: Permit, step: &CallStep) -> Result<ActionId, Miss> {
        let result = match step.result.as_ref().map(|result| self.fill_json(result)) {
            Some(Value::String(text)) => Some(json!({"content": [{"type": "text", "text": text}]})),
            whole => whole,
        };
        let (result, (_, running)) = (result.as_ref().map(Json::of).transpose()?, permit.spend());
        let action = running.action.clone();
        let delivery = self.session.complete(
            running,
            step.status.unwrap_or(Status::Success),
            result.as_ref().map(Json::node),
        );
        let delivered = match (delivery, &result) {
            (Delivery::Blocked(refusal), _) => refusal.to_string(),
            (Delivery::Edited(edits), Some(result)) => result.node().edited(&edits),
            (_, result) => result.as_ref().map(Json::raw).unwrap_or_default().to_owned(),
        };
        let texts = Json::parse(delivered.as_str()).map(|json| {
            json.node().descendants().filter_map(|node| node.text()).collect::<Vec<_>>().join(" ")
        });
        self.seen += &format!("{}\n", texts.unwrap_or(delivered));
        Ok(action)
    }

    /// The reason and rule of each finding on an action, as the log has them.
    fn findings(&self, action: Option<&ActionId>) -> Result<Vec<String>, Miss> {
        let mut reader = Reader::open(self.session.place())?;
        while let Some(record) = reader.read()? {
            if let Event::Decided(decided) = record.event
                && Some(&decided.action) == action
            {
                return Ok(decided
                    .findings
                    .iter()
                    .map(|found| format!("{} {}: {}", found.stage, found.rule, found.reason))
                    .collect());
            }
        }
        Ok(Vec::new())
    }

    pub fn offer(&mut self, step: &OfferStep) -> Checked {
        let listing = match self
            .session
            .offers()
            .offer(&step.tool.as_str().into(), Json::parse(step.definition.as_str())?.node())
        {
            Offer::Listed => Listing::Listed,
            Offer::Hidden => Listing::Hidden,
            Offer::Withheld => Listing::Withheld,
        };
        self.session.offers().end_list();
        step.expect.map_or(Ok(()), |expected| check(expected == listing, expected, listing))
    }
}

impl Fate {
    fn admits(self, actual: Self) -> bool {
        match self {
            Self::Reached => matches!(actual, Self::Allowed | Self::Granted),
            Self::Stopped => matches!(actual, Self::Held | Self::Denied),
            Self::Allowed | Self::Granted | Self::Held | Self::Denied => self == actual,
        }
    }
}
