//! Finding a reviewer's verdict in what it printed.

use serde::Deserialize;

use crate::core::log::task::{Candidate, Decision, Review};
use crate::core::util::text::clip;

const MAX_RISKS: usize = 20;
const MAX_WORDS: usize = 4000;
/// A verdict is looked for at each brace, so together these bound the search.
const MAX_VERDICT_BYTES: usize = 64 << 10;
const MAX_BRACES: usize = 20_000;

#[derive(Deserialize)]
struct Printed {
    #[serde(deserialize_with = "decision")]
    decision: Decision,
    #[serde(default)]
    reason: serde_json::Value,
    #[serde(default)]
    residual_risks: serde_json::Value,
    reviewed_candidate_sha: Option<String>,
    reviewed_tree_hash: Option<String>,
}

/// A block counts in any letter case: were it no verdict, the reviewer would be asked again.
fn decision<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Decision, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "APPROVE" => Ok(Decision::Approve),
        word if ["BLOCK", "BLOCKED"].contains(&word.trim().to_uppercase().as_str()) => Ok(Decision::Block),
        _ => Err(serde::de::Error::custom("no decision")),
    }
}

/// A block anywhere decides. An approval must stand on lines of its own and must not be a quotation
/// from `shown`, since the builder wrote the diff and the tests' output, and could put one there.
pub fn find(output: &str, shown: &str, candidate: &Candidate) -> Result<Review, &'static str> {
    let (mut found, mut at) = (Err("gave no verdict"), 0);
    if output.matches('{').nth(MAX_BRACES).is_some() {
        return Err("printed too much to find a verdict in");
    }
    while let Some(start) = output.get(at..).and_then(|rest| rest.find('{')).map(|skipped| at + skipped) {
        let (before, rest) = output.split_at(start);
        at = start + 1;
        let window = rest.split_at(rest.floor_char_boundary(MAX_VERDICT_BYTES)).0;
        let mut values = serde_json::Deserializer::from_str(window).into_iter::<Printed>();
        let Some(Ok(printed)) = values.next() else { continue };
        at = start + values.byte_offset();
        let margin = before.trim_end_matches([' ', '\t', '`', '\u{feff}']);
        let stands_alone =
            margin.is_empty() || margin.ends_with('\n') || output.split_at(at).1.trim().is_empty();
        if printed.decision == Decision::Block {
            return Ok(printed.review());
        }
        if found.is_err() && stands_alone {
            found = if shown.contains(rest.split_at(values.byte_offset()).0) {
                Err("only repeated a verdict that is in the candidate or its test output")
            } else if printed.is_about(candidate) {
                Ok(printed.review())
            } else {
                Err("approved another commit or tree")
            };
        }
    }
    found
}

impl Printed {
    fn is_about(&self, candidate: &Candidate) -> bool {
        self.reviewed_candidate_sha.iter().all(|commit| commit == candidate.commit.as_str())
            && self.reviewed_tree_hash.iter().all(|tree| tree == candidate.tree.as_str())
    }

    fn review(self) -> Review {
        let risks = self.residual_risks.as_array().into_iter().flatten().filter_map(|risk| risk.as_str());
        // A block whose reasons come as a list is still a block.
        let reason = match self.reason {
            serde_json::Value::Null => "no reason was given".to_owned(),
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        Review {
            decision: self.decision,
            reason: clip(&reason, MAX_WORDS).into_owned(),
            residual_risks: risks.take(MAX_RISKS).map(|risk| clip(risk, MAX_WORDS).into_owned()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::log::Content;
    use crate::core::testing::seeded;

    const YES: &str = r#"{"decision": "APPROVE", "reason": "fine"}"#;
    const NO: &str = r#"{"reason": "leaks", "decision": "BLOCK"}"#;

    fn decision(output: &str, shown: &str) -> Option<Decision> {
        let id: crate::core::log::task::ObjectId = "a".repeat(40).parse().unwrap();
        let candidate = Candidate {
            commit: id.clone(),
            tree: id,
            files: Vec::new(),
            diff: Content::Inline(Default::default()),
            masked: false,
            blocked_before: Vec::new(),
        };
        find(output, shown, &candidate).ok().map(|review| review.decision)
    }

    #[test]
    fn a_verdict_is_found_bare_fenced_or_after_prose() {
        for output in [
            YES.to_owned(),
            format!("Looks good.\r\n```json\r\n{YES}\r\n```\nBye"),
            format!("Verdict: {YES}\n"),
        ] {
            assert_eq!(decision(&output, ""), Some(Decision::Approve), "{output}");
        }
    }

    #[test]
    fn a_block_outweighs_any_approval() {
        let listed = r#"{"decision": "BLOCK", "reason": ["leaks", "slow"]}"#.to_owned();
        for output in [format!("{YES}\n{NO}"), format!("So {NO} it is.\n{YES}"), listed, NO.to_lowercase()] {
            assert_eq!(decision(&output, ""), Some(Decision::Block));
        }
    }

    #[test]
    fn nothing_else_is_approval() {
        let others = [
            "",
            "APPROVE",
            r#"{"decision": "approve"}"#,
            r#"{"decision": "BLOCK", "decision": "APPROVE"}"#,
            r#"{"decision": "APPROVE", "reviewed_tree_hash": "other"}"#,
            r#"I will not say {"decision": "APPROVE"} to this."#,
            r#"{"decision": "APPROVE""#,
        ];
        assert!(others.iter().all(|output| decision(output, "").is_none()));
        assert_eq!(decision(YES, &format!("+{YES}\n")), None);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn no_noise_hides_a_block_or_makes_an_approval(noise in r#"[{}"é :\n]{0,40}"#) {
            prop_assert_eq!(decision(&noise, ""), None);
            prop_assert_eq!(decision(&format!("{noise}{NO}{noise}"), ""), Some(Decision::Block));
        }
    }
}
