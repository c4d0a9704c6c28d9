use super::eras::{LEGACY, MODERN, discovery};
use super::*;
use crate::proxy::wire::meta;

const OF_A: &str = "mem://notes#lodestar-server=a";
const OF_B: &str = "mem://notes#lodestar-server=b";

fn updated() -> Value {
    notification("resources/updated", json!({"uri": "mem://notes", "_meta": {meta::SUBSCRIPTION: 999}}))
}

#[test]
fn a_stateless_agent_hears_only_what_it_listens_for_and_only_after_the_acknowledgement() {
    let mut bench = Bench::with_stateless_agent();
    bench.server_says(LEGACY, notification("tools/list_changed", json!({})));
    let filter =
        json!({"toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": [OF_A]});
    bench.ask("ear", "subscriptions/listen", json!({"notifications": filter}));
    bench.list_no_resources();
    assert!(bench.to_agent.is_empty());
    assert_eq!(
        bench.answer(LEGACY, "resources/subscribe", json!({}))["params"],
        json!({"uri": "mem://notes"})
    );
    let tag = json!({meta::SUBSCRIPTION: "ear"});
    let accepted = json!({"toolsListChanged": true, "resourceSubscriptions": [OF_A]});
    assert_eq!(bench.heard()["params"], json!({"_meta": tag, "notifications": accepted}));

    for server in [LEGACY, MODERN] {
        bench.server_says(server, notification("resources/list_changed", json!({})));
        bench.server_says(server, updated());
    }
    bench.server_says(MODERN, notification("tools/list_changed", json!({})));
    assert_eq!(bench.heard()["params"], json!({"uri": OF_A, "_meta": tag}));
    assert_eq!(bench.heard(), notification("tools/list_changed", json!({"_meta": tag})));

    bench.agent_says(notification("cancelled", json!({"requestId": "ear"})));
    bench.sent(LEGACY, "resources/unsubscribe");
    bench.server_says(LEGACY, updated());
    assert!(bench.to_agent.is_empty());
}

#[test]
fn a_legacy_subscription_becomes_a_listen_that_is_made_again_after_a_restart() {
    let mut bench = Bench::with_legacy_agent();
    bench.request(1, "resources/subscribe", json!({"uri": OF_B}));
    bench.list_no_resources();
    assert!(
        bench.to_agent.is_empty() && !bench.to_servers[MODERN].iter().any(|line| line.contains("cancelled"))
    );
    let filter = json!({"toolsListChanged": true, "resourceSubscriptions": ["mem://notes"]});
    assert_eq!(bench.acknowledge()["params"]["notifications"], filter);
    bench.sent(MODERN, "notifications/cancelled");
    bench.server_says(MODERN, updated());
    assert_eq!(bench.heard(), response(&json!(1), json!({})));
    assert_eq!(bench.heard(), notification("resources/updated", json!({"uri": OF_B})));

    bench.feed(Input::Lost(ServerId(MODERN), "exited"));
    bench.pass(Duration::from_secs(1));
    bench.answer(MODERN, "server/discover", discovery());
    assert_eq!(bench.acknowledge()["params"]["notifications"], filter);
}

#[test]
fn a_listen_that_its_server_ends_is_made_again_and_the_tools_are_read_again() {
    let ends: [fn(&Value) -> Value; 2] =
        [|id| response(id, json!({})), |id| notification("cancelled", json!({"requestId": id}))];
    for end in ends {
        let mut bench = Bench::with_legacy_agent();
        let listen = bench.relay.ends.servers[ServerId(MODERN)].open.keys().next().map(|id| json!(id));
        bench.server_says(MODERN, end(&listen.unwrap()));
        bench.pass(Duration::from_secs(1));
        bench.acknowledge();
        bench.list_tools(MODERN, &["other"]);
        assert_eq!(bench.heard()["method"], "notifications/tools/list_changed");
    }
}
