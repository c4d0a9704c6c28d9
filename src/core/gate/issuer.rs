//! A mask can be used against the service that issued its token, and nowhere else. That service has the token
//! already, so it learns nothing. A call counts as a service's only if all of its result comes from there, and all
//! that it sends goes there.

use super::{Rulebook, ShellFacts};
use crate::core::firewall::lists::LOGIN_WORDS;
use crate::core::firewall::provenance::words::{is_among, name_words};
use crate::core::firewall::request::Request;
use crate::core::model::hosts::{Host, HostClass, urls_in};
use crate::core::model::{Call, Digest, Handling};
use crate::core::scan::{masks_in, names_secret_itself};
use crate::core::util::json::{Edit, Json, Node, quote};

/// Whose tokens a call's result may hold and, if the call hands some back, the arguments that really go out.
pub(super) fn of(book: &Rulebook, call: &Call, shell: Option<&ShellFacts>) -> Option<(String, Option<Json>)> {
    let arguments = call.arguments.node();
    let (service, carriers, places) = match shell {
        Some(shell) if shell.script.commands.iter().any(Request::is_made_by) => by_request(arguments, shell)?,
        Some(_) => return None,
        None => by_server(call)?,
    };
    let issuer = Digest::of(format!("{:?}", (&book.places.project, service))).to_string();
    let is_issuing = shell.is_some() || logs_in(call);
    let masks: usize = carriers.iter().map(|carrier| masks_in(carrier.raw())).sum();
    if masks == 0 || !(call.unmasks || call.is_confined) {
        return is_issuing.then_some((issuer, None));
    }
    let care = book.scanner.care(&Handling { issuer: Some(issuer.clone()), ..Handling::default() });
    if masks != places.iter().map(|place| care.own_masks_in(place)).sum::<usize>() {
        return is_issuing.then_some((issuer, None));
    }
    let edit =
        |carrier: &Node| Some(Edit { span: carrier.span(), text: quote(&care.unmasked(&carrier.text()?)) });
    let edits: Vec<_> = carriers.iter().filter_map(edit).collect();
    Some((issuer, Json::parse(arguments.edited(&edits)).ok()))
}

/// A service, the strings of a call in which a mask would take effect, and the parts of those that may have one.
type Exchange<'a> = (String, Vec<Node<'a>>, Vec<String>);

/// Another machine may show to others what is posted to it, so it gets its token only as a credential.
fn by_request<'a>(arguments: Node<'a>, shell: &ShellFacts) -> Option<Exchange<'a>> {
    let command = arguments.get("command")?;
    let requests = Request::alone_in(&command.text()?, &shell.script)?;
    let mut origins = requests.iter().flat_map(|request| &request.urls).map(|url| origin(url));
    let first = origins.next()??;
    if requests.iter().any(|request| request.is_redirected)
        || origins.any(|other| other.as_ref() != Some(&first))
    {
        return None;
    }
    let (origin, is_local) = first;
    let places = requests.iter().flat_map(|request| {
        let others = request.cargo.iter().chain(&request.urls).filter(|_| is_local);
        request.credentials.iter().chain(others).map(|place| (*place).to_owned())
    });
    Some((origin, vec![command], places.collect()))
}

/// `None` unless every parser would find the same scheme, host and port. curl can expand one URL into many.
fn origin(url: &str) -> Option<(String, bool)> {
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let authority = rest.split(['/', '?']).next()?;
    let is_plain = authority
        .trim_start_matches("[::1]")
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || ".:-_".contains(c));
    let (host, port) = Host::and_port_of(&format!("{scheme}://{authority}"))?;
    let name = if host.as_str() == "127.0.0.1" { "localhost" } else { host.as_str() };
    (is_plain && matches!(scheme, "http" | "https"))
        .then(|| (format!("{scheme}://{name}:{port}"), host.class() == HostClass::Loopback))
}

/// A server that only shows a secret has not issued it.
fn logs_in(call: &Call) -> bool {
    name_words(call.tool.bare()).iter().any(|word| is_among(word, &LOGIN_WORDS))
}

/// A server is given its token in an argument that is named for one. A tool that takes a link speaks for whoever
/// is there.
fn by_server(call: &Call) -> Option<Exchange<'_>> {
    let ((server, _), arguments) = (call.tool.as_mcp()?, call.arguments.node());
    let has_masks = masks_in(arguments.raw()) > 0;
    if !(has_masks || logs_in(call))
        || arguments.descendants().filter_map(Node::text).any(|it| urls_in(&it).next().is_some())
    {
        return None;
    }
    let carriers = arguments.descendants().filter(|node| node.text().is_some_and(|text| masks_in(&text) > 0));
    let mut places = Vec::new();
    arguments.for_each_leaf(&mut |leaf| {
        let is_credential = leaf.key.and_then(Node::text).is_some_and(|key| names_secret_itself(&key));
        places.extend(leaf.value.text().filter(|_| is_credential).map(Into::into));
    });
    Some((format!("mcp.{server}"), carriers.collect(), places))
}
