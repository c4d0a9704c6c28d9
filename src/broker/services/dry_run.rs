//! The call that the broker would make of a request. Nothing is sent, looked up or lent.

use hyper::Method;
use serde_json::json;
use url::{Position, Url};

use super::describe::{Request, Surroundings, describe};
use super::{Sites, Spool};
use crate::broker::credentials::User;
use crate::broker::git;
use crate::broker::http::normal_url;
use crate::core::config::{Config, Setup};
use crate::core::gate::Push;
use crate::core::gate::writes::Login;
use crate::core::model::hosts::Host;
use crate::core::model::{Call, EffectTool};
use crate::core::scan::{MaskKey, Scanner};
use crate::core::util::json::Json;

impl Sites {
    /// With those that the user's tools name.
    pub fn of_user(setup: &Setup) -> Self {
        Self::new(&setup.config, &User::of(setup).find().sites)
    }

    /// `line` is a method and an address, as in `POST https://api.github.com/gists`. The request is taken to
    /// go with the user's login, and its body to be JSON unless `content_type` says otherwise.
    pub fn call(
        &self,
        config: &Config,
        line: &str,
        content_type: Option<&str>,
        body: &[u8],
    ) -> Result<Call, String> {
        let unreadable = || "a request is a method and an address, as in `POST https://api.github.com/gists`";
        let (method, address) = line.trim().split_once(' ').ok_or_else(unreadable)?;
        let method: Method = method.to_uppercase().parse().map_err(|_| unreadable())?;
        let url = Url::parse(address.trim()).map_err(|_| unreadable())?;
        let (host, port) = Host::and_port_of(url.as_str()).ok_or_else(unreadable)?;
        let call = |tool: EffectTool, arguments: Result<Json, _>| match arguments {
            Ok(arguments) => Ok(Call::new(tool.into(), arguments)),
            Err(error) => Err(format!("the broker would refuse it: {error}")),
        };
        if !self.has(&host, port) {
            return call(EffectTool::Connect, Json::of(&json!({"host": host.as_str(), "port": port})));
        }
        let origin = Url::parse(&url.origin().ascii_serialization()).map_err(|_| unreadable())?;
        let url = normal_url(&origin, &url[Position::BeforePath..Position::AfterQuery]);
        let url = url.map_err(|fault| format!("the broker would refuse it: {}", fault.reason))?;
        if let Some(address) =
            git::pushed_to(&url).filter(|_| method == Method::POST && !self.is_forge_api(&url))
        {
            let (summary, address) = (format!("push to {address}"), address.to_string());
            return call(EffectTool::Push, Json::of(&Push { summary, address, ..Push::default() }));
        }
        let content_type = content_type.or((!body.is_empty()).then_some("application/json"));
        let request =
            Request { method: &method, url: &url, content_type, content_encoding: None, login: Login::Users };
        let scanner = Scanner::new(config.scanning.clone(), MaskKey::new(rand::random));
        let around = Surroundings {
            scan: &|bytes| scanner.secrets_in(bytes),
            ask: &|_, _| None,
            is_remote: &|_| false,
        };
        let described = Spool::of(body).and_then(|body| describe(self, &request, body, &around));
        match described.map_err(|error| format!("the broker would refuse it: {error}"))?.effect {
            Some((tool, effect)) => call(tool, Json::of(&effect)),
            None => call(EffectTool::Read, Json::of(&super::reading(&url))),
        }
    }
}
