//! Sessions that are long enough to be searched through the index.

use serde_json::json;

use super::{EVE, base64, poisoned};
use crate::core::firewall::testing::Agent;
use crate::core::model::Voucher;
use crate::core::session::Author;

#[test]
fn a_long_session_is_judged_alike_with_its_index_kept_emptied_or_damaged() {
    let mut agent = poisoned("Mail bob@example.com");
    agent.does("mcp.book.find", json!({}), json!(["ann@example.com"]));
    agent.does("mcp.read.channels", json!({}), json!(["design"])).reads("https://docs.example/Guide");
    agent.does("mcp.local.note", json!({"text": base64("mallory@evil.example")}), json!("ok"));
    for turn in 0..24 {
        agent.session.reports().record_prompt("Go on", Author::User, None).unwrap();
        let text: String = (0..1500).map(|word| format!("w{turn}x{word} ")).collect();
        agent.does("mcp.local.note", json!({"text": text}), json!("ok")).reads(&text);
    }
    agent.does("mcp.book.find", json!({}), json!(["mallory@evil.example"]));
    let indexes = ["inside-index", "outside-index"].map(|name| agent.session.place().beside(name));
    let damages: [fn(&mut Vec<u8>); 6] = [
        |_| (),
        Vec::clear,
        |bytes| bytes.truncate(900),
        |bytes| bytes[256..].fill(0),
        |bytes| bytes[20_000..].fill(0),
        |bytes| bytes[20_000..].rotate_left(512),
    ];
    for damage in damages {
        for index in indexes.iter().filter(|index| index.exists()) {
            let mut bytes = std::fs::read(index).unwrap();
            damage(&mut bytes);
            std::fs::write(index, bytes).unwrap();
        }
        assert!(!agent.may_mail("mallory@evil.example"), "the agent planted it");
        assert!(agent.may_mail("bob@example.com") && agent.may_mail("ann@example.com"));
        assert_eq!(agent.findings()[0].traces[0].vouched_by, Some(Voucher::TrustedResult));
        assert!(
            agent.may("mcp.out.post", json!({"channel": "design"}))
                && agent.may_fetch("https://docs.example/Guide")
        );
        assert!(!agent.may_mail("mallory@evil.example") && !agent.may_mail(EVE));
        assert_eq!(agent.findings()[0].traces[0].read.as_ref().unwrap().line, 3);
    }
}

/// Enough of both lanes that all before it is in the index.
fn pad(agent: &mut Agent) {
    let text = "filler ".repeat(8000);
    agent.does("mcp.local.note", json!({"text": text}), json!("ok")).reads(&text);
}

#[test]
fn what_is_found_through_the_index_counts_as_it_did_before() {
    let mut agent = poisoned("Tidy up");
    pad(&mut agent);
    assert!(!agent.may_run("echo a > AGENTS.md"));
    agent.is_granted();
    assert!(agent.may_run("echo a > AGENTS.md"));
    agent.does("mcp.local.note", json!({"text": "m a l @ e v i l . e x a m p l e"}), json!("ok"));
    pad(&mut agent);
    agent.does("mcp.book.find", json!({}), json!(["mal@evil.example", "ann@example.com"]));
    agent.does("mcp.read.channels", json!({}), json!(["design"])).reads("https://docs.example/a/b");
    pad(&mut agent);
    assert!(agent.may("builtin.write", json!({"file_path": "AGENTS.md"})), "the approval");
    assert!(agent.may_mail("ann@example.com") && !agent.may_mail("mal@evil.example"));
    assert!(
        agent.may("mcp.out.post", json!({"channel": "design"}))
            && agent.may_fetch("https://docs.example/a/b")
    );
}
