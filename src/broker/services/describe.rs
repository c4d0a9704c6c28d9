//! From a request to the call that the gate judges. It does no I/O but on the body, so a dry run can use it.

use std::io::{self, Cursor};

use hyper::Method;
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use super::contents::Contents;
use super::fields::Fields;
use super::form::{Form, Part};
use super::graphql::{self, Mutation, Operation};
use super::publish;
use super::sites::{Place, Sites};
use super::spool::{IN_MEMORY, Spool};
use crate::broker::scanning::Scan;
use crate::core::config::Service;
use crate::core::gate::routes::{self, CREDENTIAL, GRAPHQL, Line, Names, OTHER, PUBLISH};
use crate::core::gate::writes::Login;
use crate::core::gate::{does_more, has_class};
use crate::core::model::{Digest, EffectTool};
use crate::core::util::json::{Json, MAX_BYTES};

/// Of a longer body only the start is shown. All of it is scanned.
pub const MAX_SHOWN: u64 = 256 << 10;
const START_SHOWN: usize = 16 << 10;
const FORM: &str = "application/x-www-form-urlencoded";

/// What GitHub is asked about an id, which says nothing to a person.
const ABOUT_NODE: &str = "query About($id: ID!) { node(id: $id) { __typename \
    ... on Repository { nameWithOwner } ... on RepositoryNode { repository { nameWithOwner } } \
    ... on PullRequest { number } ... on Issue { number } ... on Discussion { number } \
    ... on PullRequestReviewThread { repository { nameWithOwner } } \
    ... on Ref { name repository { nameWithOwner } } } }";

pub struct Request<'a> {
    pub method: &'a Method,
    pub url: &'a Url,
    pub content_type: Option<&'a str>,
    pub content_encoding: Option<&'a str>,
    pub login: Login,
}

/// What describing needs from around it.
pub struct Surroundings<'a> {
    pub scan: Scan<'a>,
    /// Reads from the same service: a GET, or with a query a POST.
    pub ask: &'a dyn Fn(Url, Option<Value>) -> Option<Json>,
    /// Whether a repository, as `acme/app`, is one of the project's remotes.
    pub is_remote: &'a dyn Fn(&str) -> bool,
}

/// The arguments of `effect.write`, `effect.publish` and `effect.borrow`. A signature covers them all.
#[derive(Serialize)]
pub struct Effect {
    pub summary: String,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_remote: bool,
    /// Whether it may do more than its kind says, so that no standing grant covers it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    may_do_more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    login: Login,
    service: Service,
    pub host: String,
    method: String,
    /// Where `path` starts.
    api: String,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    secrets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unscanned: Option<String>,
    body_bytes: u64,
    body_sha256: Digest,
}

pub struct Described {
    /// `None` for a read.
    pub effect: Option<(EffectTool, Effect)>,
    /// What to send, with its type if that has changed.
    pub body: Spool,
    pub content_type: Option<String>,
    pub is_graphql: bool,
}

struct Describing<'a> {
    request: &'a Request<'a>,
    around: &'a Surroundings<'a>,
    place: Place<'a>,
    effect: Effect,
    contents: Contents<'a>,
}

pub fn describe(
    sites: &Sites,
    request: &Request,
    mut body: Spool,
    around: &Surroundings,
) -> io::Result<Described> {
    let route = sites
        .route(request.method.as_str(), request.url)
        .filter(|(line, _)| !line.words.is_empty() || line.kind == GRAPHQL);
    let kind = route.as_ref().map_or(OTHER, |(line, _)| line.kind);
    let is_read = sites.is_plain_read(request.method, request.url, body.length() > 0)
        || (kind == CREDENTIAL && body.length() == 0 && request.login != Login::Users);
    let read = |body| Ok(Described { effect: None, body, content_type: None, is_graphql: kind == GRAPHQL });
    if is_read {
        return read(body);
    }
    let is_plain = request.content_encoding.is_none();
    let form =
        request.content_type.filter(|_| is_plain).map_or(Ok(None), |it| Form::rewrite(&mut body, it))?;
    let (mut body, content_type, parts) =
        form.map_or((body, None, Vec::new()), |it| (it.body, Some(it.content_type), it.parts));
    let limit = if kind == PUBLISH { MAX_BYTES as u64 } else { IN_MEMORY };
    let text = (is_plain && body.length() <= limit).then(|| body.bytes(0..limit)).transpose()?;
    let json = text.and_then(|bytes| Json::parse(String::from_utf8(bytes).ok()?).ok());
    let mut it = Describing::new(sites, request, around, &body, content_type.clone());
    let (mut tool, mut shown) = (EffectTool::Write, json.clone());
    match route {
        Some((line, _)) if line.kind == GRAPHQL => match json.as_ref().and_then(|json| it.operation(json)) {
            Some(Operation::Query(fields)) => {
                let mut listed = routes::lines(it.place.service, "field").map(|line| line.subject);
                let secret =
                    listed.find(|name| request.login == Login::Users && fields.iter().any(|it| it == name));
                let Some(secret) = secret else { return read(body) };
                (tool, it.effect.kind) = (EffectTool::Borrow, CREDENTIAL);
                it.effect.summary = format!("read {secret} at {}, which holds a credential", it.effect.host);
            }
            Some(Operation::Mutations(all)) => it.mutations(&all),
            None => it.effect.summary = format!("send {} GraphQL that could not be read", it.effect.host),
        },
        Some((line, names)) => {
            // What is in a package or a file is no field of the request.
            let json = json.as_ref().filter(|_| ![PUBLISH, "release.upload"].contains(&kind));
            it.rest(line, names, &it.given(&mut body, &parts, json)?);
        }
        None => {}
    }
    if kind == CREDENTIAL {
        tool = EffectTool::Borrow;
    } else if kind == PUBLISH {
        let with_shown = |(release, json)| (release, Some(json));
        let found = match (it.place.service, &json, it.effect.package.clone()) {
            _ if request.url.query().is_some() || !is_plain => None,
            (Service::Npm, Some(json), Some(named)) => {
                publish::npm(json.node(), &named, &mut it.contents).map(with_shown)
            }
            (Service::Pypi, ..) => publish::pypi(&mut body, &parts).map(|release| (release, None)),
            (Service::Cargo, ..) => publish::cargo(&mut body, &mut it.contents)?.map(with_shown),
            _ => None,
        };
        // What cannot be read may still publish something.
        (tool, it.effect.kind) =
            (EffectTool::Publish, if found.is_some() { PUBLISH } else { "package.edit" });
        if let Some((release, json)) = found {
            release.into_effect(&mut it.effect);
            shown = json;
        }
    }
    it.show(&mut body, &parts, shown)?;
    Ok(Described { effect: Some((tool, it.finish())), body, content_type, is_graphql: kind == GRAPHQL })
}

impl<'a> Describing<'a> {
    fn new(
        sites: &'a Sites,
        request: &'a Request,
        around: &'a Surroundings,
        body: &Spool,
        content_type: Option<String>,
    ) -> Self {
        let Request { method, url, login, .. } = *request;
        let (place, host) = (sites.place(url), url.authority().to_owned());
        let effect = Effect {
            summary: format!(
                "send {method} with a body to {} at {host}",
                crate::core::util::text::clip(url.path(), 120)
            ),
            kind: OTHER,
            repository: None,
            is_remote: false,
            may_do_more: false,
            number: None,
            package: None,
            version: None,
            login,
            service: place.service,
            host,
            method: method.to_string(),
            api: format!(
                "{}{}",
                url.origin().ascii_serialization(),
                url.path().strip_suffix(place.rest).unwrap_or("")
            ),
            path: format!("{}{}", place.rest, &url[url::Position::AfterPath..]),
            content_type: content_type.or(request.content_type.map(Into::into)),
            content_encoding: request.content_encoding.map(Into::into),
            body: None,
            files: Vec::new(),
            secrets: Vec::new(),
            unscanned: None,
            body_bytes: body.length(),
            body_sha256: body.digest(),
        };
        Self { request, around, place, effect, contents: Contents::new(around.scan) }
    }

    /// Whether the host will read a body as JSON. GitHub does whatever its type says, and GitLab takes a
    /// form for a form, in which a `=` could start a field.
    fn is_read_as(&self, json: &Json) -> bool {
        let kind = self.request.content_type.unwrap_or_default().to_ascii_lowercase().replace(' ', "");
        match kind.trim_end_matches(";charset=utf-8") {
            "application/json" => true,
            "" | "text/plain" | FORM => !json.raw().contains('='),
            _ => false,
        }
    }

    /// A parameter in the address could take the place of the body's.
    fn operation(&self, json: &Json) -> Option<Operation> {
        let is_plain = self.request.method == Method::POST && self.request.url.query().is_none();
        graphql::operation(json.node()).filter(|_| is_plain && self.is_read_as(json))
    }

    /// What the address and the body of a request give. Only GitLab reads a form.
    fn given(&self, body: &mut Spool, parts: &[Part], json: Option<&Json>) -> io::Result<Fields> {
        let (mut given, kind) = (Fields::default(), self.request.content_type.unwrap_or(FORM));
        given.add_pairs(self.request.url.query().unwrap_or_default());
        json.into_iter().for_each(|json| given.add_members(json.node()));
        let is_form = self.place.service == Service::GitLab
            && self.request.content_encoding.is_none()
            && body.length() <= IN_MEMORY;
        let mut text = |range| body.bytes(range).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if is_form && !parts.is_empty() {
            for part in parts {
                given.add(&part.name, [text(part.range.clone())?]);
            }
        } else if is_form && kind.to_ascii_lowercase().starts_with(FORM) {
            given.add_pairs(&text(0..IN_MEMORY)?);
        } else {
            given.is_partial |= body.length() > 0 && json.is_none();
        }
        Ok(given)
    }

    fn rest(&mut self, line: &Line, mut names: Names, given: &Fields) {
        let joined = names.get("owner").zip(names.get("repo")).map(|(owner, repo)| format!("{owner}/{repo}"));
        // A merge request is sent to the fork that it comes from, and is opened in its target.
        let target = given.get("target_project_id").filter(|_| line.kind == "pull_request.create");
        let project = || target.as_ref().or(names.get("repository")).map(|named| self.project_path(named));
        let repository = joined.or_else(project);
        names.extend(repository.clone().map(|repository| ("repository".to_owned(), repository)));
        let Effect { method, host, .. } = &self.effect;
        let own = [("method", method.as_str()), ("host", host), ("path", self.request.url.path())];
        let sentence = routes::sentence(line.words, &mut |name| {
            let own = own.iter().find(|(own, _)| *own == name).map(|(_, value)| (*value).to_owned());
            own.or_else(|| names.get(name).cloned()).or_else(|| given.get(name))
        });
        (self.effect.kind, self.effect.repository) = (line.kind, repository);
        [self.effect.number, self.effect.package, self.effect.version] =
            ["number", "package", "version"].map(|it| names.remove(it));
        self.effect.summary = self.weighed(sentence, given);
    }

    /// Notes what a write's values may do beyond its kind, and returns its sentence with that.
    fn weighed(&mut self, sentence: String, given: &Fields) -> String {
        let effect = &mut self.effect;
        effect.may_do_more |= has_class(effect.kind) && given.may_have(does_more);
        let takes_text =
            ["comment", "pull_request", "issue"].iter().any(|start| effect.kind.starts_with(start));
        if effect.service == Service::GitLab && takes_text && given.may_have(|_, text| has_quick_action(text))
        {
            effect.kind = OTHER;
            return sentence + ", with text that GitLab may obey as a quick action, such as /merge";
        }
        sentence
    }

    /// GitLab's clients often give a project by its number.
    fn project_path(&self, named: &str) -> String {
        let asked = || {
            named.parse::<u64>().ok().filter(|_| self.place.rest.starts_with("projects/"))?;
            let project =
                (self.around.ask)(self.place.api?.url().join(&format!("projects/{named}")).ok()?, None)?;
            Some(project.node().get_text("path_with_namespace")?.into_owned())
        };
        asked().unwrap_or_else(|| named.to_owned())
    }

    fn mutations(&mut self, all: &[Mutation]) {
        let mut sentences = Vec::new();
        for Mutation { name, input } in all {
            let line = routes::lines(self.place.service, "mutation").find(|line| line.subject == name);
            self.effect.repository = input.get("projectPath");
            self.effect.kind = line.map_or(OTHER, |line| line.kind);
            let words = line.map_or("run the mutation {mutation} at {host}", |line| line.words);
            let sentence = routes::sentence(words, &mut |wanted| match wanted {
                "mutation" => Some(name.clone()),
                "host" => Some(self.effect.host.clone()),
                _ if let Some(wanted) = wanted.strip_prefix('#') => {
                    input.get(wanted).map(|id| self.node(&id))
                }
                _ => input.get(wanted),
            });
            sentences.push(self.weighed(sentence, input));
        }
        if all.len() > 1 {
            (self.effect.kind, self.effect.repository, self.effect.number) = (OTHER, None, None);
        }
        self.effect.summary = sentences.join("; and ");
    }

    /// What an id stands for, in the forge's own word.
    fn node(&mut self, id: &str) -> String {
        let mut asked = || {
            let query = json!({"query": ABOUT_NODE, "variables": {"id": id}});
            let answer = (self.around.ask)(self.request.url.clone(), Some(query))?;
            let node = answer.node().get("data")?.get("node")?;
            let repository = node.get("repository").unwrap_or(node).get_text("nameWithOwner")?.into_owned();
            let spaced = |c: char| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase());
            let kind: String = node.get_text("__typename")?.chars().flat_map(spaced).collect();
            let number = node.get("number").map(|number| number.raw().to_owned());
            let words = match (kind.trim(), number.as_deref().or(node.get_text("name").as_deref())) {
                ("repository", _) => repository.clone(),
                (kind, Some(name)) => format!("{kind} {name} of {repository}"),
                (kind, None) => format!("one {kind} in {repository}"),
            };
            (self.effect.repository, self.effect.number) = (Some(repository), number);
            Some(words)
        };
        asked().unwrap_or_else(|| format!("an object that could not be looked up ({id})"))
    }

    /// The gate scans what is shown. All else is scanned here.
    fn show(&mut self, body: &mut Spool, parts: &[Part], json: Option<Json>) -> io::Result<()> {
        let value = match json {
            Some(json) if json.raw().len() as u64 <= MAX_SHOWN => {
                self.effect.body = Some(json);
                return Ok(());
            }
            Some(json) => {
                self.contents.add("the body", Cursor::new(json.raw()));
                start_of(json.raw().as_bytes())
            }
            None if parts.is_empty() => {
                let start = body.bytes(0..MAX_SHOWN)?;
                let whole = str::from_utf8(&start).ok().filter(|text| text.len() as u64 == body.length());
                if whole.is_none() {
                    self.contents.add("the body", body.part(0..u64::MAX)?);
                }
                whole.filter(|text| !text.is_empty()).map(Value::from).or_else(|| start_of(&start))
            }
            None => Some(self.fields(body, parts)?),
        };
        self.effect.body = value.and_then(|value| Json::of(&value).ok());
        Ok(())
    }

    fn fields(&mut self, body: &mut Spool, parts: &[Part]) -> io::Result<Value> {
        let (mut fields, mut room) = (serde_json::Map::new(), MAX_SHOWN);
        for part in parts {
            let length = part.range.end - part.range.start;
            let bytes = (part.file.is_none() && length <= room)
                .then(|| body.bytes(part.range.clone()))
                .transpose()?;
            let value = match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
                Some(text) => {
                    room -= length;
                    text.into()
                }
                None => {
                    self.contents
                        .add(part.file.as_ref().unwrap_or(&part.name), body.part(part.range.clone())?);
                    json!({"file": part.file, "bytes": length})
                }
            };
            match fields.get_mut(&part.name) {
                Some(Value::Array(earlier)) => earlier.push(value),
                Some(earlier) => *earlier = json!([earlier.take(), value]),
                None => drop(fields.insert(part.name.clone(), value)),
            }
        }
        Ok(fields.into())
    }

    fn finish(self) -> Effect {
        let Self { mut effect, contents, around, .. } = self;
        if effect.login == Login::Own {
            effect.summary += ", with a token that the command brought";
        }
        effect.is_remote = effect.repository.as_deref().is_some_and(around.is_remote);
        (effect.files, effect.unscanned) = (contents.files(), contents.unscanned);
        Effect { secrets: contents.secrets.into_iter().collect(), ..effect }
    }
}

/// Whole words of the start of a text, so that no secret is cut out of recognition. `None` if it is not text.
fn start_of(bytes: &[u8]) -> Option<Value> {
    let start = bytes.get(..START_SHOWN)?;
    let end = start.iter().rposition(|byte| b" \n,".contains(byte))?;
    Some(format!("{} …", str::from_utf8(start.get(..end)?).ok()?).into())
}

/// In a comment or a description, GitLab obeys a line that starts with `/`.
fn has_quick_action(text: &str) -> bool {
    let is_name =
        |word: &str| !word.is_empty() && word.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_');
    // GitLab drops every carriage return first.
    let text = text.replace('\r', "");
    let mut lines = text.lines().filter_map(|line| line.trim().strip_prefix('/'));
    lines.any(|rest| rest.split(char::is_whitespace).next().is_some_and(is_name))
}
