//! What leaves the machine in an export, and what is left after pruning.

use serde_json::{Value, json};

use super::{Checked, Scratch, Written, same};
use crate::core::approval::Approvers;
use crate::core::firewall::memory::Memory;
use crate::core::firewall::memory::store::Query;
use crate::core::log::{self, Place};
use crate::core::model::{Call, Digest, Door, Sensitivity, SessionId, Status, Time};
use crate::core::session::{Session, Verdict};
use crate::core::util::json::Json;
use crate::export::{Lines, Options, Traces, Variables};
use crate::prune::{Asker, Plan, Terms};

/// In the arguments and the result of the session's read.
const CONTENT: &str = "quarterly-figures";

pub static PROBES: [Written; 5] = [
    Written {
        name: "otel-export-projects-action-spans",
        description: "A session has a read and a held push. Each is a span with its verdict, below the one span of the \
                      agent's run. It does not post to a collector.",
        check: action_spans,
    },
    Written {
        name: "otel-export-respects-sensitivity-ceiling",
        description: "An internal session is exported as traces under the ceilings public and internal. Its content is \
                      only in the second. It does not claim that a hash of short content cannot be guessed.",
        check: |scratch| {
            keeps_ceiling(scratch, |place, ceiling| Ok(traces(scratch, place, ceiling)?.to_string()))
        },
    },
    Written {
        name: "ship-respects-sensitivity-ceiling",
        description: "An internal session is exported as NDJSON under the ceilings public and internal. Its content is \
                      only in the second. It does not cover the headers of a request.",
        check: |scratch| keeps_ceiling(scratch, lines),
    },
    Written {
        name: "ship-wire-roundtrip",
        description: "A session is exported as NDJSON with some records withheld. A receiver can still follow the chain \
                      from the first line to the last. It does not check the checkpoint's signature.",
        check: chain_survives,
    },
    Written {
        name: "pruning-keeps-memory",
        description: "A session is pruned. Its log is gone, the project's memory log verifies, and every belief stands \
                      as it did. It does not cover the approver's signature, which the command asks for.",
        check: pruning_keeps_memory,
    },
];

fn record(scratch: &Scratch, also: &[&str]) -> Checked<Place> {
    let mut session = Session::open(scratch.setup(), SessionId::lossy("probe"), Door::Probe)?;
    let read = Call::new("builtin.read".into(), Json::of(&json!({"path": CONTENT}))?);
    let Verdict::Permit(permit) = session.propose(read) else {
        return Err("the read was not allowed".into());
    };
    drop(session.complete(permit.spend().1, Status::Success, Some(Json::of(&CONTENT)?.node())));
    also.iter().for_each(|tool| drop(session.propose(Call::new((*tool).into(), Json::default()))));
    let place = session.place().clone();
    session.close();
    Ok(place)
}

fn traces(scratch: &Scratch, place: &Place, ceiling: Sensitivity) -> Checked<Value> {
    let request =
        Traces::open(place, &Options::new(ceiling, &Variables::default()))?.next_batch(&scratch.home)?;
    Ok(serde_json::to_value(request)?)
}

fn lines(place: &Place, ceiling: Sensitivity) -> Checked<String> {
    Ok(Lines::open(place, ceiling)?.next_batch()?.unwrap_or_default())
}

fn action_spans(scratch: &Scratch) -> Checked {
    let request = traces(scratch, &record(scratch, &["mcp.git.push"])?, Sensitivity::Internal)?;
    let spans = request.pointer("/resourceSpans/0/scopeSpans/0/spans").and_then(Value::as_array);
    let (run, calls) = spans.and_then(|spans| spans.split_last()).ok_or("there are no spans")?;
    let told = |call: &Value| {
        let mut attributes = call.get("attributes")?.as_array()?.iter();
        let verdict = attributes.find(|pair| pair.get("key").is_some_and(|key| key == "lodestar.verdict"))?;
        Some(json!([call.get("name"), verdict.pointer("/value/stringValue"), call.get("parentSpanId")]))
    };
    let expected = [("builtin.read", "allow"), ("mcp.git.push", "hold")]
        .map(|(tool, verdict)| json!([format!("execute_tool {tool}"), verdict, run.get("spanId")]));
    same("each call's name, verdict and parent", calls.iter().filter_map(told).collect(), expected.to_vec())
}

fn keeps_ceiling(scratch: &Scratch, export: impl Fn(&Place, Sensitivity) -> Checked<String>) -> Checked {
    let place = record(scratch, &[])?;
    let leaves = |ceiling| export(&place, ceiling).map(|text| text.contains(CONTENT));
    same(
        "whether content leaves",
        (leaves(Sensitivity::Public)?, leaves(Sensitivity::Internal)?),
        (false, true),
    )
}

fn chain_survives(scratch: &Scratch) -> Checked {
    let (mut prev, mut withheld) = (Digest::default().to_string(), 0);
    for line in lines(&record(scratch, &[])?, Sensitivity::Public)?.lines() {
        let line = Json::parse(line)?;
        let record = line.node().get("record").ok_or("a line has no record")?;
        same("a record's link", record.get_text("prev").as_deref(), Some(prev.as_str()))?;
        withheld += usize::from(record.get("payload").is_none());
        prev = record.get_text("hash").map_or_else(|| Digest::of(record.raw()).to_string(), Into::into);
    }
    same("records withheld", withheld, 3)
}

fn pruning_keeps_memory(scratch: &Scratch) -> Checked {
    let (place, home) = (record(scratch, &[])?, &scratch.home);
    let beliefs = || -> Checked<_> {
        let memory = Memory::open(&place, home, Approvers::default(), None)?;
        Ok(memory.first(&memory.search(&Query::default())?, usize::MAX, |_| true)?)
    };
    let (before, memory) = (beliefs()?, Place { session: SessionId::of_memory(), ..place.clone() });
    let cutoff = Time::now().plus(std::time::Duration::from_secs(1));
    let terms = Terms { asker: Asker::Person, cutoff, include_damaged: false, needed: None };
    Plan::make(&memory, home, &terms, |_, _| {})?.carry_out(home, None, |_, _| {})?;
    same(
        "whether the log is there, and how many beliefs it gave",
        (place.records().exists(), before.len()),
        (false, 2),
    )?;
    same("faults in the memory log", log::verify(&memory, home)?.faults, Vec::new())?;
    same("the beliefs", beliefs()?, before)
}
