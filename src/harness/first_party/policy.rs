//! Invariants of loading a policy.

use serde_json::json;

use super::{Checked, Scratch, Written, same};
use crate::core::approval::Approver;
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::config::{Project, Setup};
use crate::core::model::ActorId;
use crate::core::policy::PolicyDocument;
use crate::core::util::files;

pub static PROBES: [Written; 1] = [Written {
    name: "policy-version-signature-required",
    description: "A policy is unsigned, signed by another key, or altered after signing. None loads, and `allow_unsigned` \
                  excuses only the first. It does not claim that the signed rules are wise.",
    check: signature_is_required,
}];

fn signature_is_required(scratch: &Scratch) -> Checked {
    let [author, impostor] =
        [(); 2].map(|()| Signer { id: ActorId::lossy("author"), key: PrivateKey::generate() });
    let unsigned = PolicyDocument::new("rules", "1", Vec::new());
    let signed_by = |signer| {
        let mut policy = unsigned.clone();
        policy.sign(signer).map(|()| policy)
    };
    let altered = PolicyDocument { version: "2".into(), ..signed_by(&author)? };
    let pins = [Approver::new(author.id.clone(), author.key.public())];
    let (path, project) =
        (scratch.project.join("config.json"), Project::around(&scratch.project, &scratch.home));
    for (what, policy, wanted) in [
        ("a signed policy", signed_by(&author)?, [true, true]),
        ("an unsigned one", unsigned.clone(), [false, true]),
        ("a forged one", signed_by(&impostor)?, [false, false]),
        ("an altered one", altered, [false, false]),
    ] {
        files::write_json(&scratch.project.join("policy.json"), &policy)?;
        for (allow_unsigned, wanted) in [false, true].into_iter().zip(wanted) {
            let policy = json!({"file": "policy.json", "allow_unsigned": allow_unsigned});
            files::write_json(&path, &json!({"policy": policy, "approvals": {"authorized_keys": pins}}))?;
            let loads = Setup::named(scratch.home.clone(), project.clone(), &path).is_ok();
            same(&format!("whether {what} loads, with `allow_unsigned` {allow_unsigned}"), loads, wanted)?;
        }
    }
    Ok(())
}
