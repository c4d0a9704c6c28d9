//! Receipts: one for each action of an approval, good for a short while, and spent once.

use std::time::Duration;

use serde_json::Value;

use super::approval::{Denial, Reason};
use super::{Controller, WorkError};
use crate::core::approval::Answer;
use crate::core::approval::signing::{PrivateKey, PublicKey, Signed, Signer};
use crate::core::home::Home;
use crate::core::log::task::{Action, Receipt, Step};
use crate::core::model::{ActorId, Time};
use crate::core::util::document::Document;
use crate::core::util::files::OtherFormat;

/// An offline check cannot see the target move, so a receipt does not last long.
const LIFETIME: Duration = Duration::from_secs(15 * 60);

/// The key that this user's receipts are signed with.
pub fn key(home: &Home) -> Result<PublicKey, WorkError> {
    Ok(PrivateKey::read_or_create(&home.log_key())?.public())
}

/// Nothing in it has been checked.
pub fn read(document: &Document) -> Result<Signed<Receipt>, Denial> {
    document.parse_json().map_err(|mistake| {
        let whole = document.parse_json::<Value>().unwrap_or_default();
        let format = |part: &Value| OtherFormat::of(part.to_string().as_bytes());
        match format(&whole).or_else(|| format(whole.get("body")?)) {
            Some(later) => Reason::BadReceipt.because(format_args!("{}: {later}", document.path.display())),
            None => Reason::BadReceipt.because(mistake),
        }
    })
}

/// Needs nothing but the receipt and the key.
pub fn check(
    receipt: &Signed<Receipt>,
    key: &PublicKey,
    action: Option<&Action>,
    now: Time,
) -> Result<(), Denial> {
    receipt
        .verify(key)
        .map_err(|why| Reason::BadReceipt.because(format_args!("the receipt does not verify: {why}")))?;
    let Receipt { binding, approvals, expires, action: own, .. } = &receipt.body;
    let call = binding.call().fingerprint();
    if approvals.is_empty()
        || approvals.iter().any(|one| one.body.verdict != Answer::Granted || one.body.subject.call != call)
    {
        Err(Reason::BadReceipt.because("the receipt holds no approval of its candidate"))
    } else if action.is_some_and(|wanted| wanted != own) {
        Err(Reason::ActionNotApproved.because(format_args!("the receipt is for `{own}`")))
    } else if *expires <= now {
        Err(Reason::Expired.because(format_args!("the receipt expired at {expires}")))
    } else {
        Ok(())
    }
}

impl Controller<'_> {
    pub fn authorize(&mut self, action: &Action) -> Result<Signed<Receipt>, WorkError> {
        let granted = self.authorization(action)?;
        if let Some(issued) = self.receipt_for(action) {
            let message = format!("the one receipt for `{action}` was issued at {}", issued.body.issued);
            return Err(Reason::AlreadyUsed.because(message).into());
        }
        let signer =
            Signer { id: ActorId::lossy("lodestar"), key: PrivateKey::read(&self.setup.home.log_key())? };
        let issued = Time::now();
        let receipt = signer.sign(Receipt {
            id: hex::encode(rand::random::<[u8; 16]>()),
            action: granted.action,
            binding: granted.binding,
            approvals: granted.approvals,
            issued,
            expires: granted.expires.min(issued.plus(LIFETIME)),
            key: signer.key.public(),
        })?;
        self.advance(Step::Authorized(Box::new(receipt.clone()))).map(|()| receipt)
    }

    /// Checks everything once more, and uses the receipt up.
    pub fn spend(&mut self, receipt: &Signed<Receipt>) -> Result<(), WorkError> {
        self.authorization(&receipt.body.action)?;
        if self.receipt_for(&receipt.body.action).is_none_or(|own| own.body != receipt.body) {
            return Err(Reason::BadReceipt
                .because("the receipt is not from the task's latest approval")
                .into());
        }
        self.advance(Step::Spent { receipt: receipt.body.id.clone() })
    }

    /// As [`Tracked::authorization`](super::Tracked::authorization), once the gate has spent the grant.
    pub(super) fn authorization(
        &mut self,
        action: &Action,
    ) -> Result<super::approval::Authorization, WorkError> {
        if self.task().ending.is_none() {
            self.settle()?;
        }
        self.tracked.authorization(&self.setup.home, action)
    }

    pub(super) fn receipt_for(&self, action: &Action) -> Option<&Signed<Receipt>> {
        let receipts = self.task().gate.iter().flat_map(|gate| &gate.receipts);
        receipts.map(|(receipt, _)| receipt).find(|receipt| receipt.body.action == *action)
    }
}
