//! Turning a remote server's entry into one that starts `guard wrap --url`. Credentials move to the
//! entry's environment, where the client fills in its placeholders as before, and stay off the
//! command line, which any user of the machine can read.

use serde_json::{Value, json};
use url::Url;

use super::{Shape, member, set};
use crate::hooks::Client;
use crate::hooks::settings::{App, RemoteEntry};
use crate::net::http;
use crate::proxy::remote::is_public_url;

const URL_VARIABLE: &str = "MCP_URL";

/// `line` is the start of the new command line.
pub fn rewrite(
    app: App,
    remote: &RemoteEntry,
    mut line: Vec<String>,
    server: &mut Value,
) -> Result<(), Shape> {
    let is_opencode = app == App::Agent(Client::Opencode);
    let url = Url::parse(&remote.url).ok();
    if url.as_ref().is_some_and(is_public_url) && !remote.url.contains(['$', '{']) {
        line.extend(["--url".to_owned(), remote.url.clone()]);
    } else {
        give(app, server, URL_VARIABLE, &remote.url)?;
        line.extend(["--url-env", URL_VARIABLE].map(str::to_owned));
    }
    // The user has already chosen to send them that way.
    if url.map_or(remote.url.starts_with("http:"), |url| !http::is_confidential(&url)) {
        line.push("--allow-http".to_owned());
    }
    for (name, value) in &remote.headers {
        let tail = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let variable = format!("MCP_HEADER_{tail}");
        give(app, server, &variable, value)?;
        line.extend(["--header-env".to_owned(), format!("{name}={variable}")]);
    }
    let token = remote.token_variable.iter().map(|name| (format!("Authorization: Bearer ${{{name}}}"), name));
    let optional =
        remote.variable_headers.iter().map(|(header, name)| (format!("{header}: ${{{name}:-}}"), name));
    for (header, variable) in optional.chain(token) {
        line.extend(["--header".to_owned(), header]);
        pass_on(server, variable)?;
    }
    server.as_object_mut().into_iter().for_each(RemoteEntry::clear);
    if is_opencode {
        set(server, "type", "local");
        set(server, "command", line);
        return Ok(());
    }
    if server.get("type").is_some() {
        set(server, "type", "stdio");
    }
    set(server, "command", line.remove(0));
    set(server, "args", line);
    Ok(())
}

/// Sets a variable in a server's entry.
pub fn give(app: App, server: &mut Value, name: &str, value: &str) -> Result<(), Shape> {
    let key = if app == App::Agent(Client::Opencode) { "environment" } else { "env" };
    member(server, key, json!({})).map(|variables| set(variables, name, value))
}

/// Has Codex pass one of its own variables on.
pub fn pass_on(server: &mut Value, variable: &str) -> Result<(), Shape> {
    let names = member(server, "env_vars", json!([]))?.as_array_mut();
    if let Some(names) = names.filter(|names| !names.contains(&variable.into())) {
        names.push(variable.into());
    }
    Ok(())
}
