//! A first guess at the grades of a server's tools, for the operator to confirm. Names, arguments and
//! hints are the server's own words, so no verdict rests on a guess until a person has kept it.

use super::sets::kind;
use crate::core::model::{Grade, Level};
use crate::core::util::arguments::Role;
use crate::core::util::json::{Json, Node};

const WORDS: &str = include_str!("words.txt");

/// A kind of tool, and the grounds for taking one to be of it.
type Guess = (&'static str, &'static str);

/// From the least harmful.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verb {
    Read,
    Make,
    Change,
    Act,
    Destroy,
    Run,
}

/// What a server works on, going by all of its tools.
#[derive(Clone, Copy, PartialEq)]
enum Ground {
    Files,
    Browser,
    Service,
}

struct Tool<'a> {
    name: Vec<String>,
    definition: Node<'a>,
}

/// A grade for each of one server's tools, given by name and definition, with the grounds for it.
pub fn propose(tools: &[(String, Json)]) -> Vec<(Grade, &'static str)> {
    let tools: Vec<_> =
        tools.iter().map(|(name, it)| Tool { name: words_of(name), definition: it.node() }).collect();
    let ground = Ground::of(&tools);
    let graded = |(name, grounds): Guess| (kind(name).cloned().unwrap_or(Grade::usual(Level::L4)), grounds);
    tools.iter().map(|tool| graded(tool.guess(ground))).collect()
}

impl Ground {
    fn of(tools: &[Tool]) -> Self {
        let count = |fits: fn(&Tool) -> bool| tools.iter().filter(|tool| fits(tool)).count();
        if count(|tool| tool.says("go")) > 0 && count(|tool| tool.says("press")) > 0 {
            Self::Browser
        } else if count(|tool| tool.names_files()) > 2 * count(|tool| tool.names_elsewhere()) {
            Self::Files
        } else {
            Self::Service
        }
    }
}

impl Tool<'_> {
    fn guess(&self, ground: Ground) -> Guess {
        if ground == Ground::Browser
            && let Some(guess) = self.in_browser()
        {
            return guess;
        }
        let is_local = ground == Ground::Files && !self.names_elsewhere();
        let hint = self.hint("readOnlyHint");
        let claims_more =
            hint == Some(false) || (hint.is_none() && self.hint("destructiveHint") == Some(true));
        let reading = |grounds| (if is_local { "reads-files" } else { "reads" }, grounds);
        match self.verb() {
            Some(Verb::Run) => ("runs", "its name says that it runs something"),
            Some(Verb::Destroy) => ("destroys", "its name says that it destroys"),
            _ if self.takes(Role::Code) && hint != Some(true) => ("runs", "it takes code to run"),
            Some(Verb::Make) if hint == Some(true) && !self.says("secret") => {
                reading("only its server's hint says that it stores nothing")
            }
            Some(Verb::Make | Verb::Change) if is_local && self.names_files() => {
                ("edits-files", "it seems to change the files that it is given")
            }
            Some(Verb::Make | Verb::Change | Verb::Act) => {
                ("writes", "its name says that it changes something")
            }
            _ if self.says("secret") => ("reveals", "it seems to reveal secrets"),
            _ if claims_more => ("writes", "its server says that it does more than read"),
            Some(Verb::Read) => reading("its name says that it reads"),
            None if self.described().is_some_and(|verb| verb > Verb::Read) => {
                ("writes", "its description says that it changes something")
            }
            None if hint == Some(true) => reading("only its server's hint says that it just reads"),
            None if self.described().is_some() => reading("only its description says that it reads"),
            None => ("writes", "nothing shows that it only reads"),
        }
    }

    fn in_browser(&self) -> Option<Guess> {
        Some(match self.verb() {
            _ if self.says("secret") || self.says("hand-over") => {
                ("reveals", "it seems to reach a browser's secrets, or to hand it files")
            }
            _ if self.says("input") => ("clicks", "it seems to act on a page"),
            _ if self.says("script") => ("scripts", "it seems to run a script in a page"),
            Some(Verb::Run | Verb::Destroy) => return None,
            _ if self.says("go") || self.takes(Role::Address) => ("reads", "it seems to open a page"),
            Some(Verb::Read) => ("looks", "it seems to look at a page"),
            _ if self.says("look") => ("looks", "it seems to look at a page"),
            _ => return None,
        })
    }

    /// The most harmful of what its name says, and of what an argument can choose.
    fn verb(&self) -> Option<Verb> {
        let choices = self.arguments().filter(|(key, _)| key.text().is_some_and(|key| is("choice", &key)));
        let choices = choices.flat_map(|(_, schema)| schema.get("enum").into_iter().flat_map(Node::items));
        let chosen = choices.filter_map(|choice| verb_of(&words_of(&choice.text()?))).max();
        // As in `post-search`, which is named for its HTTP method.
        let is_read = |word: &String| is("read", word);
        let only_reads = self.hint("readOnlyHint") == Some(true)
            && self.name.iter().any(is_read)
            && !self.name.iter().any(|word| is("plain", word) || is("joint", word));
        if only_reads { Some(Verb::Read) } else { verb_of(&self.name) }.max(chosen)
    }

    /// What the first word of its description says.
    fn described(&self) -> Option<Verb> {
        let description = self.definition.get_text("description")?;
        let first = words_of(description.split_whitespace().next()?).into_iter().next()?;
        let stems = [Some(first.as_str()), first.strip_suffix('s'), first.strip_suffix("es")];
        stems.into_iter().flatten().find_map(verb_in)
    }

    fn says(&self, list: &str) -> bool {
        self.name.iter().any(|word| is(list, word))
    }

    fn hint(&self, key: &str) -> Option<bool> {
        self.definition.get("annotations")?.get(key)?.as_bool()
    }

    fn arguments(&self) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
        let properties = self.definition.get("inputSchema").and_then(|schema| schema.get("properties"));
        properties.into_iter().flat_map(Node::members)
    }

    fn takes(&self, role: Role) -> bool {
        self.arguments().any(|(key, schema)| Role::under(Some(key)) == role && schema.get("enum").is_none())
    }

    fn names_files(&self) -> bool {
        [Role::Path, Role::Base, Role::Source].into_iter().any(|role| self.takes(role))
    }

    fn names_elsewhere(&self) -> bool {
        let is_remote =
            |key: Node| words_of(&key.text().unwrap_or_default()).last().is_some_and(|it| is("remote", it));
        self.hint("openWorldHint") == Some(true)
            || self.takes(Role::Address)
            || self.arguments().any(|(key, _)| is_remote(key))
    }
}

/// A later verb is mostly a noun, as in `get_merge_request`.
fn verb_of(name: &[String]) -> Option<Verb> {
    let firsts =
        name.split(|word| is("joint", word)).filter_map(|part| part.iter().find_map(|it| verb_in(it)));
    firsts.chain(name.iter().filter(|word| is("plain", word)).filter_map(|word| verb_in(word))).max()
}

fn verb_in(word: &str) -> Option<Verb> {
    let lists = [
        ("run", Verb::Run),
        ("destroy", Verb::Destroy),
        ("act", Verb::Act),
        ("change", Verb::Change),
        ("make", Verb::Make),
        ("read", Verb::Read),
    ];
    lists.into_iter().find(|(list, _)| is(list, word)).map(|(_, verb)| verb)
}

fn is(list: &str, word: &str) -> bool {
    super::values(WORDS, list).any(|listed| listed == word)
}

/// `getUser-by_id` is `get`, `user`, `by`, `id`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        spaced.extend((c.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Each tool is its name, and then its arguments.
    fn levels(tools: &[&str], annotations: &Value) -> Vec<u8> {
        let tool = |line: &&str| {
            let mut words = line.split(' ');
            let name = words.next().unwrap().to_owned();
            let properties: serde_json::Map<_, _> = words.map(|key| (key.to_owned(), json!({}))).collect();
            let definition = json!({"inputSchema": {"properties": properties}, "annotations": annotations});
            (name, Json::of(&definition).unwrap())
        };
        propose(&tools.iter().map(tool).collect::<Vec<_>>()).iter().map(|it| it.0.level.into()).collect()
    }

    #[test]
    fn the_first_verb_decides_unless_another_is_plainly_one() {
        let reads =
            ["get_weather", "get_merge_request", "list_workflow_runs", "wiki_retrievePage", "issue_read"];
        assert_eq!(levels(&reads, &json!({})), [1; 5]);
        let others =
            ["get_and_push", "search_index_delete", "get-env", "create_ticket", "query sql", "frobnicate"];
        assert_eq!(levels(&others, &json!({})), [4; 6]);
        assert_eq!(levels(&["search_replace"], &json!({})), [4]);
    }

    #[test]
    fn a_change_is_local_only_on_a_server_that_works_on_files() {
        assert_eq!(levels(&["readFile path", "write_note path"], &json!({})), [0, 3]);
        assert_eq!(levels(&["get_page page_id", "update_page page_id content_file"], &json!({})), [1, 4]);
        assert_eq!(levels(&["get_page page_id", "import_page file"], &json!({})), [1, 4]);
    }

    #[test]
    fn a_browsers_tools_are_graded_as_those_of_the_shipped_ones() {
        let tools =
            ["navigate url", "take_screenshot", "click uid", "evaluate_script", "upload_file", "get_cookies"];
        assert_eq!(levels(&tools, &json!({"readOnlyHint": false})), [1, 2, 3, 3, 4, 4]);
    }

    #[test]
    fn a_hint_lowers_a_proposal_only_where_the_name_says_nothing_against_it() {
        let tools = ["weather", "post-search", "delete_ticket", "send_list", "get_token"];
        assert_eq!(levels(&tools, &json!({"readOnlyHint": true})), [1, 1, 4, 4, 4]);
        assert_eq!(levels(&["get_ticket"], &json!({"readOnlyHint": false})), [4]);
    }
}
