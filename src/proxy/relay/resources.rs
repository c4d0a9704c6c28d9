//! Whose resource a URI is. URIs stay as their servers gave them, since clients act on the scheme.
//! Only where two servers give the same one is the later marked with its server's name.

use std::collections::{HashMap, HashSet};

use super::ServerId;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::servers::Servers;
use crate::core::model::ServerName;
use crate::core::util::json::{Edit, Node};
use crate::proxy::pages::List;

const MARK: &str = "#lodestar-server=";
const MAX_LINKS: usize = 10_000;
const MAX_URI: usize = 2048;

/// URIs that no list has, by the server that first mentioned them.
#[derive(Default)]
pub(super) struct Links(HashMap<String, ServerId>);

pub(super) fn distinct_uris(entries: &[(&ServerName, &str)]) -> Vec<String> {
    let mut seen = HashSet::new();
    let distinct = entries.iter().map(|&(server, uri)| {
        if seen.insert(uri) && !uri.contains(MARK) { uri.to_owned() } else { format!("{uri}{MARK}{server}") }
    });
    distinct.collect()
}

impl Catalogue {
    /// The server that a URI or a template belongs to, and that server's own spelling of it.
    pub(super) fn owner_of(&self, uri: &str, ends: &Ends) -> Option<(ServerId, String)> {
        let same_scheme = |other: &str| other.split(':').next() == uri.split(':').next();
        self.claimant_of(uri, ends)
            .or_else(|| Some((ends.servers.first_with(List::Resources, same_scheme)?, uri.to_owned())))
    }

    /// As [`Self::owner_of`], without guessing from the scheme.
    fn claimant_of(&self, uri: &str, ends: &Ends) -> Option<(ServerId, String)> {
        let listed =
            self.look_up(List::Resources, uri, ends).or_else(|| self.look_up(List::Templates, uri, ends));
        if let Some((server, entry)) = listed {
            return Some((server, entry.own.clone()));
        }
        if let Some((own, name)) = uri.rsplit_once(MARK) {
            let marked = ends.servers.iter().find(|(_, server)| server.name.as_str() == name);
            return marked.map(|(server, _)| (server, own.to_owned()));
        }
        let owner = (ends.sole_resource_server())
            .or_else(|| self.links.0.get(uri).copied())
            .or_else(|| ends.servers.first_with(List::Templates, |template| fits(template, uri)));
        owner.map(|server| (server, uri.to_owned()))
    }

    /// Notes the URIs in a tool's `_meta`, such as the `ui://` page that draws its results.
    pub(super) fn learn_links(&mut self, server: ServerId, meta: Option<Node>) {
        let texts = meta.into_iter().flat_map(Node::descendants).filter_map(Node::text);
        texts.filter(|text| text.contains("://")).for_each(|uri| self.learn_link(server, &uri));
    }

    fn learn_link(&mut self, server: ServerId, uri: &str) {
        let links = &mut self.links.0;
        if links.len() == MAX_LINKS {
            links.clear();
        }
        if uri.len() <= MAX_URI {
            links.entry(uri.to_owned()).or_insert(server);
        }
    }

    /// Makes the resources that a result names lead back to its server.
    pub(super) fn mark_links(&mut self, server: ServerId, result: Node, ends: &mut Ends) -> Vec<Edit> {
        if ends.servers.is_alone()
            || !ends.servers[server].offers("resources")
            || ends.sole_resource_server().is_some()
        {
            return Vec::new();
        }
        let blocks =
            ["content", "contents"].into_iter().filter_map(|member| result.get(member)).flat_map(Node::items);
        let uris = blocks.filter_map(|block| block.get("resource").unwrap_or(block).get("uri"));
        let marks = uris.filter_map(|node| {
            let uri = node.text()?;
            if self.claimant_of(&uri, ends).is_none() {
                self.learn_link(server, &uri);
            }
            let end = node.span().end - 1;
            let is_misread = self.owner_of(&uri, ends).is_none_or(|(owner, _)| owner != server);
            is_misread.then(|| Edit { span: end..end, text: format!("{MARK}{}", ends.servers[server].name) })
        });
        marks.collect()
    }
}

impl Ends {
    /// The only server that has resources, or could turn out to.
    pub(super) fn sole_resource_server(&self) -> Option<ServerId> {
        let mut candidates = self.servers.iter().filter(|(id, server)| {
            self.servers.is_alone() || server.offers("resources") || self.is_awaited(*id)
        });
        candidates.next().filter(|_| candidates.next().is_none()).map(|(id, _)| id)
    }
}

impl Servers {
    fn first_with(&self, list: List, matches: impl Fn(&str) -> bool) -> Option<ServerId> {
        let mut servers = self.iter();
        servers
            .find(|(_, server)| server.lists[list].entries.iter().any(|entry| matches(&entry.own)))
            .map(|(id, _)| id)
    }
}

/// Whether `uri` has the fixed parts of an RFC 6570 template, in order.
fn fits(template: &str, uri: &str) -> bool {
    let mut fixed = template.split(['{', '}']).step_by(2);
    let rest = fixed.next().and_then(|start| uri.strip_prefix(start));
    rest.and_then(|rest| fixed.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
