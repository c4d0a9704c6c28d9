//! What becomes of a result.

use super::*;
use crate::core::scan::Upto;

#[test]
fn every_copy_is_masked_and_nothing_else_changes() {
    let (scanner, token) = (scanner(), token());
    let shape = r#"{ "text":"a\n@\u00e9 cut \ud83d", "s":{"@":[1.50,9007199254740993,"@"]} }"#;
    let mask = scanner.redact_text(&token).into_owned();
    assert_eq!(delivered(&scanner, &shape.replace('@', &token)), shape.replace('@', &mask));
}

#[test]
fn escapes_hide_nothing() {
    let (scanner, token) = (scanner(), token());
    let spelt: String = token.chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect();
    let url = made_up(r"postgres:\/\/app:<a16>@db\/app", 1);
    for spelling in [spelt, token.replacen('_', r"\u005F", 1), format!(r"\u4e2d{token}"), url] {
        let message = format!(r#"{{"text":"{spelling}"}}"#);
        for message in [json!({ "text": message }).to_string(), message] {
            assert!(delivered(&scanner, &message).contains("[REDACTED:"), "{message}");
        }
    }
    assert_masked(&scanner, &made_up("\u{1b}[31mAKIA<u16>\u{1b}[0m", 1), &made_up("<u16>", 1));
}

#[test]
fn members_are_assignments() {
    let secret = made_up("<a14>42", 1);
    for message in [
        json!({ "password": secret }),
        json!({ "password": format!("a\"{secret}\\") }),
        json!({ "api_keys": [secret, secret] }),
        json!([{ "name": "DB_PASSWORD", "value": secret }]),
        json!({ "args": ["--token", secret] }),
    ] {
        for spelt in [message.to_string(), format!("{message:#}")] {
            assert!(!delivered(&scanner(), &spelt).contains(&secret), "{spelt}");
        }
    }
    assert!(delivered(&scanner(), &json!({ "id": secret }).to_string()).contains(&secret));
}

#[test]
fn a_text_file_in_base64_is_masked_inside() {
    let file = format!("A=1\nB={}\n", token());
    let seen = delivered(&scanner(), &json!({ "blob": STANDARD.encode(&file) }).to_string());
    assert_eq!(seen, json!({ "blob": STANDARD.encode(&*scanner().redact_text(&file)) }).to_string());
}

#[test]
fn a_servers_secret_variable_is_masked_whatever_it_looks_like() {
    let mut scanner = scanner();
    scanner.learn_variable("SHOP_TOKEN", "plain \"old\" words");
    scanner.learn_variable("SHOP_REGION", "europe-west-4");
    scanner.learn_variable("SHOP_KEY", "/etc/shop/private.pem");
    let seen = delivered(&scanner, r#"["plain \"old\" words, europe-west-4, /etc/shop/private.pem"]"#);
    assert!(seen.starts_with(r#"["[REDACTED:env-SHOP_TOKEN/"#), "{seen}");
    assert!(seen.ends_with(r#"], europe-west-4, /etc/shop/private.pem"]"#), "{seen}");
}

#[test]
fn a_secret_that_is_let_through_is_still_kept_out_of_records() {
    for action in ["pass", "off"] {
        let screened = screen_text(&scanner_with(json!({ "secrets": action })), &token());
        assert!(screened.edits.is_empty());
        assert_eq!(screened.record_edits.len(), 1);
        assert_eq!(screened.scanned.found.len(), usize::from(action == "pass"));
    }
}

#[test]
fn a_rule_or_a_custom_pattern_can_block() {
    let badge =
        json!({"name": "badge", "pattern": "EMP-[0-9]{6}", "action": "block", "message": "Staff number"});
    let scanner = scanner_with(json!({"rules": {"github-token": "block"}, "patterns": [badge]}));
    assert!(screen_text(&scanner, &token()).scanned.blocked.unwrap().ends_with("github-token"));
    assert!(screen_text(&scanner, "EMP-123456").scanned.blocked.unwrap().ends_with("badge (Staff number)"));
    assert_eq!(screen_text(&scanner, &made_up("npm_<a36>", 1)).scanned.blocked, None);
}

#[test]
fn a_misspelt_rule_or_a_pattern_that_cannot_work_is_an_error() {
    let error = |config: Value| serde_json::from_value::<ScanConfig>(config).unwrap_err().to_string();
    assert!(error(json!({"rules": {"privat-key": "block"}})).contains("did you mean `private-key`"));
    assert!(
        error(json!({"patterns": [{"name": "a", "pattern": "(?=a)", "action": "block"}]}))
            .contains("look-around")
    );
}

#[test]
fn blobs_are_masked_on_request_but_images_stay() {
    let (scanner, blob) = (scanner_with(json!({"encoded_blobs": "redact"})), made_up("<b200>", 1));
    let seen = delivered(&scanner, &json!({"data": blob, "text": blob}).to_string());
    assert_eq!(seen.matches(&blob).count(), 1);
    assert!(seen.contains("\"text\":\"[REDACTED:base64-blob/"));
}

#[test]
fn a_result_past_the_cap_is_cut_or_blocked() {
    let text = format!("{} {} {}", "é".repeat(40), token(), "b".repeat(500));
    let message = json!({"content": [{"text": text, "type": "text"}]}).to_string();
    let seen = delivered(&scanner_with(json!({"max_result_bytes": 100})), &message);
    assert!(seen.contains("é [REDACTED:") && seen.ends_with(r#"cap of 100]","type":"text"}]}"#), "{seen}");
    assert!(!seen.contains("ghp_") && !seen.contains("bbbb"));

    let blocking = scanner_with(json!({"max_result_bytes": 100, "oversize": "block"}));
    assert!(screen_text(&blocking, &text).scanned.blocked.unwrap().contains("cap of 100"));
    assert_eq!(screen_text(&blocking, &"\n".repeat(100)).scanned.blocked, None);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn whatever_surrounds_a_token_it_goes_and_the_message_stays_json(
        before in NOISE, after in NOISE, cap in prop_oneof![Just(0), 64..200usize],
    ) {
        let (scanner, token) = (scanner_with(json!({ "max_result_bytes": cap })), token());
        let text = format!("{before}{token}{after}");
        prop_assert!(!scanner.redact_text(&text).contains(&token[4..]));
        let seen = delivered(&scanner, &json!({ "text": text }).to_string());
        prop_assert!(!seen.contains(&token[4..]));
    }
}

const NOISE: &str = r#"(password|token|=|: |"|'|\\|\\u00|%3D|%|://|@|\n|é|\u{200b}|-----END PRIVATE KEY-----|Bearer |[a-zA-Z0-9]{1,9}){0,14}"#;

#[test]
fn a_private_key_written_a_line_at_a_time_is_masked() {
    let (scanner, mut stream) = (scanner(), Stream::default());
    let (long, short) = (made_up("<b64>", 1), made_up("<b10>==", 2));
    let lines = ["-----BEGIN PRIVATE KEY-----", &long, &short, "-----END PRIVATE KEY-----", "ready"];
    let seen = lines.map(|line| scanner.redact_lines(&mut stream, &format!("{line}\n"))).concat();
    assert!(!seen.contains(&long) && !seen.contains(&short) && seen.ends_with("\nready\n"), "{seen}");
}

/// What an agent is shown of `text` when it arrives in pieces of these sizes, over and over.
fn streamed(scanner: &Scanner, text: &[u8], sizes: &[usize]) -> Vec<u8> {
    let (mut stream, mut shown, mut rest) = (Stream::default(), Vec::new(), text);
    for size in sizes.iter().cycle() {
        let (piece, later) = rest.split_at(rest.len().min(*size));
        let upto = if later.is_empty() { Upto::End } else { Upto::LastLine };
        shown.extend(scanner.screen_stream(&mut stream, piece, upto));
        if later.is_empty() {
            break;
        }
        rest = later;
    }
    shown
}

#[test]
fn a_stream_hides_its_secrets_and_keeps_all_else_wherever_it_is_cut() {
    let (scanner, token, line) = (scanner(), made_up("ghp_<a36>", 1), made_up("<b64>", 2));
    let plain =
        [b"plain \xff\xfe text\r50%\n-----BEGIN PRIVATE KEY-----\nis named here\n".as_slice(), b"end"]
            .concat();
    let key = format!("-----BEGIN PRIVATE KEY-----\n{line}\n{line}\n-----END PRIVATE KEY-----\n");
    let secret = format!("use {token} now\n{key}{} {token} last", "long ".repeat(60_000));
    for sizes in [&[1, 2, 3, 70_001][..], &[7, 4096], &[64], &[65_536], &[262_160, 13]] {
        assert_eq!(streamed(&scanner, &plain, sizes), plain);
        let shown = String::from_utf8(streamed(&scanner, secret.as_bytes(), sizes)).unwrap();
        assert!(!shown.contains(&token[4..]) && !shown.contains(&line), "{sizes:?}");
        assert!(shown.starts_with("use [REDACTED") && shown.ends_with("] last"), "{sizes:?}");
        assert_eq!(shown.matches("long ").count(), 60_000);
    }
}

#[test]
fn a_prompt_is_passed_on_at_a_pause_and_half_a_token_is_not() {
    let (scanner, mut stream, token) = (scanner(), Stream::default(), made_up("ghp_<a36>", 1));
    let mut next =
        |text: &str, upto| String::from_utf8(scanner.screen_stream(&mut stream, text.as_bytes(), upto));
    assert_eq!(next("Go on? [y/N]", Upto::LastWord).unwrap(), "Go on? [y/N]");
    assert_eq!(next(&format!(" {}", &token[..20]), Upto::LastWord).unwrap(), " ");
    assert!(next(&format!("{}\n", &token[20..]), Upto::LastLine).unwrap().starts_with("[REDACTED"));
}
