//! The model services that Codex's and OpenCode's settings name.

use serde_json::{Map, Value};

use super::SignIn;
use crate::core::util::files;

pub struct Provider {
    pub url: Option<String>,
    /// The variables that hold its keys.
    keys: Vec<String>,
}

impl SignIn {
    /// The variables that hold the keys of the providers which the settings name.
    pub fn provider_keys(&self) -> Vec<String> {
        self.providers().into_iter().flat_map(|provider| provider.keys).collect()
    }

    pub(super) fn providers(&self) -> Vec<Provider> {
        let text = |value: &Value, pointer: &str| Some(value.pointer(pointer)?.as_str()?.to_owned());
        let chosen =
            self.text("/model_provider").and_then(|name| self.settings.get("model_providers")?.get(name));
        let codex = chosen.map(|own| {
            let headers =
                own.get("env_http_headers").and_then(Value::as_object).into_iter().flat_map(Map::values);
            let keys = own.get("env_key").into_iter().chain(headers).filter_map(|name| text(name, ""));
            Provider { url: text(own, "/base_url"), keys: keys.collect() }
        });
        let plain = ["/openai_base_url", "/chatgpt_base_url"].into_iter().filter_map(|key| self.text(key));
        let plain = plain.map(|url| Provider { url: Some(url.to_owned()), keys: Vec::new() });
        let opencode =
            self.settings.get("provider").and_then(Value::as_object).into_iter().flatten().map(|(_, own)| {
                let key = text(own, "/options/apiKey");
                let key = key.and_then(|key| Some(key.strip_prefix("{env:")?.strip_suffix('}')?.to_owned()));
                Provider {
                    url: text(own, "/options/baseURL").map(|url| self.filled(&url)),
                    keys: key.into_iter().collect(),
                }
            });
        codex.into_iter().chain(plain).chain(opencode).collect()
    }

    /// OpenCode's settings can take a value from a variable or a file, neither of which is there inside.
    fn filled(&self, text: &str) -> String {
        let Some((before, (named, after))) =
            text.split_once('{').and_then(|(it, rest)| Some((it, rest.split_once('}')?)))
        else {
            return text.to_owned();
        };
        let value = match named.split_once(':') {
            Some(("env", name)) => self.variables.get(name).cloned(),
            Some(("file", path)) => {
                let beside = self.places.in_home(self.agent.settings).with_file_name(path);
                let path = path.strip_prefix("~/").map_or(beside, |own| self.places.user_home.join(own));
                files::ordinary_text(&path).map(|text| text.trim().to_owned())
            }
            _ => None,
        };
        [before, &value.unwrap_or_else(|| format!("{{{named}}}")), &self.filled(after)].concat()
    }

    pub(super) fn fill(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.filled(text),
            Value::Object(members) => members.values_mut().for_each(|inner| self.fill(inner)),
            _ => {}
        }
    }
}
