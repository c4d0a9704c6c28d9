//! Headless Chromium, driven over the DevTools protocol on a pair of pipes.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdout, Stdio};

use base64::Engine as _;
use serde_json::{Value, json};

use crate::rig::{Rig, eventually};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --hide-scrollbars --ignore-certificate-errors --remote-debugging-pipe";

pub struct Chromium {
    process: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    tab: Value,
    events: Vec<Value>,
}

impl Chromium {
    pub fn start(rig: &Rig) -> Self {
        let mut command = rig.program("sh");
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
        command
            .args(FLAGS.split_whitespace())
            .arg("--host-resolver-rules=MAP lodestar.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1");
        command.arg(format!("--user-data-dir={}/chromium", rig.home.display()));
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, last_id: 0, tab: Value::Null, events: Vec::new() };
        browser.new_tab();
        browser
    }

    pub fn new_tab(&mut self) {
        self.tab = Value::Null;
        let target = self.send("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        self.tab =
            self.send("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"]
                .take();
        for domain in ["Network", "Log", "Runtime"] {
            self.send(&format!("{domain}.enable"), json!({}));
        }
    }

    pub fn send(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !self.tab.is_null() {
            message["sessionId"] = self.tab.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut reply: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("chromium to run")).unwrap();
            if reply["id"] == self.last_id {
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        self.send("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"].take()
    }

    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        eventually(condition, || (self.eval(condition) == true).then_some(()));
    }

    pub fn open(&mut self, url: &str) {
        self.send("Page.navigate", json!({"url": "about:blank"}));
        self.until("location.href == 'about:blank'");
        self.send("Page.navigate", json!({"url": url}));
        self.until("location.href != 'about:blank' && document.readyState == 'complete'");
    }

    pub fn click(&mut self, selector: &str) {
        assert_eq!(
            self.eval(&format!("document.querySelector({selector:?}).click(), true")),
            true,
            "{selector}"
        );
    }

    pub fn search(&mut self, text: &str) {
        self.eval("search.select(), search.focus()");
        self.send("Input.insertText", json!({"text": text}));
    }

    /// How many elements that match can be seen.
    pub fn count(&mut self, selector: &str) -> Value {
        self.eval(&format!(
            "[...document.querySelectorAll({selector:?})].filter(e => e.checkVisibility()).length"
        ))
    }

    pub fn emulate(&mut self, width: u32, height: u32, scheme: &str) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.send("Emulation.setDeviceMetricsOverride", metrics);
        self.send(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Keeps what `method` captures under `target/tmp`, for a person to look at.
    pub fn capture(&mut self, method: &str, name: &str) {
        let captured = self.send(method, json!({}));
        let bytes =
            base64::engine::general_purpose::STANDARD.decode(captured["data"].as_str().unwrap()).unwrap();
        std::fs::write(format!("{}/{name}", env!("CARGO_TARGET_TMPDIR")), bytes).unwrap();
    }

    /// No script failed, the security policy blocked nothing, and nothing but `own` was asked for.
    #[track_caller]
    pub fn assert_untroubled(&self, own: &str) {
        let is_trouble = |event: &&Value| match event["method"].as_str() {
            Some("Runtime.exceptionThrown") => true,
            Some("Log.entryAdded") => event["params"]["entry"]["level"] == "error",
            Some("Network.requestWillBeSent") => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                !url.starts_with(own) && !url.starts_with("data:")
            }
            _ => false,
        };
        assert_eq!(self.events.iter().find(is_trouble), None);
    }
}

impl Drop for Chromium {
    /// It exits when its pipe is closed.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
