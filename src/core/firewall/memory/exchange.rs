//! Other memory systems' files: mem0, Letta and Zep. What they hold is somebody's words, however
//! sure of them the file is.

use serde::Serialize;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization as _;

use crate::core::log::event::Assertion;
use crate::core::model::Time;
use crate::core::model::belief::{Belief, Claim, Quality};
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::json::{Json, Kind, Node};
use crate::core::util::text::clip;
use crate::core::util::words;

/// The longest memory. A Letta block can be this long.
pub const MAX_TEXT_BYTES: usize = 256 << 10;
const LABEL_CHARS: usize = 100;
/// Zep takes no longer name for a node or an edge.
const ZEP_NAME_CHARS: usize = 50;

words!(System { Mem0 = "mem0", Letta = "letta", Zep = "zep" });

/// The names that one system gives things.
struct Dialect {
    system: System,
    /// The keys under which its files list records. An export uses the first.
    lists: &'static [&'static str],
    id: &'static [&'static str],
    text: &'static [&'static str],
    /// What groups its records for calibration.
    class: &'static [&'static str],
}

const MEM0: Dialect = Dialect {
    system: System::Mem0,
    lists: &["memories"],
    id: &["id"],
    text: &["memory"],
    class: &["user_id"],
};
const LETTA: Dialect = Dialect {
    system: System::Letta,
    lists: &["blocks", "core_memory", "passages"],
    id: &["id", "label"],
    text: &["value", "text"],
    class: &["label"],
};
const ZEP: Dialect = Dialect {
    system: System::Zep,
    lists: &["facts", "edges"],
    id: &["uuid", "uuid_"],
    text: &["fact"],
    class: &["session_id"],
};
const DIALECTS: [&Dialect; 3] = [&MEM0, &ZEP, &LETTA];
/// The lists of a paged reply, which say nothing of whose they are.
const PAGES: [&str; 2] = ["results", "items"];

impl System {
    fn dialect(self) -> &'static Dialect {
        match self {
            Self::Mem0 => &MEM0,
            Self::Letta => &LETTA,
            Self::Zep => &ZEP,
        }
    }
}

pub struct Import {
    pub system: System,
    pub assertions: Vec<Assertion>,
    pub skipped: Vec<Skipped>,
    /// Whether the file is one page of a reply that has others.
    pub has_other_pages: bool,
}

/// A record that could not be read. The others are not affected.
#[derive(Debug, Serialize)]
pub struct Skipped {
    /// Counted from 1.
    pub record: usize,
    pub line: usize,
    pub id: Option<String>,
    pub reason: String,
}

impl Import {
    pub fn read(document: &Document) -> Result<Self, DocumentError> {
        let (json, _) = Json::parse_tolerant(document.text.as_str()).map_err(|error| {
            document.mistake_at(error.offset, format!("{}; an export is one JSON value", error.fault))
        })?;
        let root = json.node();
        // Some of Letta's agent files are their JSON inside one string.
        if let Some(inner) = root.text().filter(|inner| inner.trim_start().starts_with('{')) {
            return Self::read(&Document { path: document.path.clone(), text: inner.into_owned() });
        }
        let named = root.get_text("source").and_then(|source| {
            DIALECTS.into_iter().find(|dialect| source.trim().eq_ignore_ascii_case(dialect.system.word()))
        });
        let (dialect, records) = records_in(root, named).ok_or_else(|| {
            let expected =
                "a list under `memories`, `results`, `blocks`, `facts` or `edges`, or a list of such records";
            document.mistake(
                1,
                1,
                format!("this is not an export of mem0, Letta or Zep: expected {expected}"),
            )
        })?;
        let has_other_pages = has_other_pages(root, records.len());
        let mut import =
            Self { system: dialect.system, assertions: Vec::new(), skipped: Vec::new(), has_other_pages };
        let (mut counted, mut line) = (0, 1);
        for (index, record) in records.into_iter().enumerate() {
            match dialect.assertion(record, named.is_some()) {
                Ok(assertion) => import.assertions.push(assertion),
                Err(reason) => {
                    let start = record.span().start;
                    line += document.text.get(counted..start).unwrap_or_default().matches('\n').count();
                    counted = start;
                    import.skipped.push(Skipped {
                        record: index + 1,
                        line,
                        id: label(record, dialect.id),
                        reason,
                    });
                }
            }
        }
        Ok(import)
    }
}

/// Whose a file is, by its own word, its lists or its records, and the records of all its lists.
fn records_in<'a>(
    root: Node<'a>,
    named: Option<&'static Dialect>,
) -> Option<(&'static Dialect, Vec<Node<'a>>)> {
    let lists_under = |keys: &[&str]| -> Vec<Node<'a>> {
        let wanted = root.members().filter(|(key, _)| keys.iter().any(|name| key.is(name)));
        wanted.map(|(_, list)| list).filter(|list| list.kind() == Kind::Array).collect()
    };
    let listed = DIALECTS.into_iter().find(|dialect| !lists_under(dialect.lists).is_empty());
    let lists = match listed {
        Some(dialect) => lists_under(dialect.lists),
        None if root.kind() == Kind::Array => vec![root],
        None => lists_under(&PAGES),
    };
    let records: Vec<_> = lists.iter().flat_map(|list| list.items()).collect();
    let by_record = |record: &Node| {
        DIALECTS.into_iter().find(|dialect| dialect.text.iter().any(|key| record.get(key).is_some()))
    };
    let dialect = named.or(listed).or_else(|| records.iter().find_map(by_record));
    // An empty page is nobody's in particular, and imports nothing whoever's it is.
    let dialect = dialect.or(records.is_empty().then_some(&MEM0)).filter(|_| !lists.is_empty())?;
    Some((dialect, records))
}

/// mem0 links to the pages on either side and counts all records. Zep gives a cursor.
fn has_other_pages(root: Node, records: usize) -> bool {
    let links = ["next", "previous", "next_cursor", "nextCursor"].map(|key| root.get_text(key));
    let totals = ["count", "total_size", "totalSize"].map(|key| root.get(key)?.as_number::<usize>());
    links.into_iter().flatten().any(|link| !link.is_empty())
        || totals.into_iter().flatten().any(|total| total > records)
}

/// The first of these members that is a string or a number, cut to a length fit for a label.
fn label(record: Node, keys: &[&str]) -> Option<String> {
    let text = keys.iter().filter_map(|key| record.get(key)).find_map(|value| {
        value
            .text()
            .or((value.kind() == Kind::Number).then(|| value.raw().into()))
            .filter(|text| !text.is_empty())
    })?;
    Some(clip(&text, LABEL_CHARS).into_owned())
}

impl Dialect {
    /// `is_named` says that the file names its system, and so is not one of that system's own.
    fn assertion(&self, record: Node, is_named: bool) -> Result<Assertion, String> {
        if record.kind() != Kind::Object {
            return Err("it is not an object".to_owned());
        }
        let (text, id) = (self.text_of(record)?, label(record, self.id));
        if is_named && id.is_none() {
            return Err(format!("it has no `{}`", self.id.first().unwrap_or(&"id")));
        }
        let given = |key| record.get(key).filter(|value| value.kind() != Kind::Null);
        let is_fraction = |value: Node| {
            value.raw().trim_matches('"').parse().is_ok_and(|number: f64| (0.0..=1.0).contains(&number))
        };
        if self.system == System::Zep && given("rating").is_some_and(|rating| !is_fraction(rating)) {
            return Err("its `rating` is not a number from 0 to 1".to_owned());
        }
        let stale = match self.system {
            // Letta dates no block: each is what its agent has in mind now.
            System::Letta if !is_named && given("label").is_some() => false,
            System::Mem0 | System::Letta => {
                ["created_at", "createdAt"].map(given).iter().all(Option::is_none)
            }
            System::Zep => {
                ["expired_at", "invalid_at", "expiredAt", "invalidAt"].map(given).iter().any(Option::is_some)
            }
        };
        let class = label(record, self.class).or(Some("global".to_owned()));
        Ok(Assertion {
            origin: id,
            class,
            stale,
            ..Assertion::new(Claim::text(text), Quality::ExternalDocument)
        })
    }

    fn text_of(&self, record: Node) -> Result<String, String> {
        let found = self.text.iter().find_map(|key| Some((key, record.get(key)?)));
        let (key, value) = found.ok_or_else(|| format!("it has no `{}`", self.text.join("` or `")))?;
        let text = value.text().ok_or_else(|| format!("its `{key}` is not text"))?;
        match text.trim() {
            "" => Err(format!("its `{key}` is empty")),
            text if text.len() > MAX_TEXT_BYTES => {
                Err(format!("its `{key}` is longer than the limit of {} KiB", MAX_TEXT_BYTES >> 10))
            }
            text => Ok(text.nfc().collect()),
        }
    }
}

/// Beliefs as a file of `system`'s records. The caller chooses which may leave.
pub fn export(system: System, beliefs: &[Belief], now: Time) -> Value {
    let record = |belief: &Belief| {
        let (id, text) = (uuid::Uuid::from_u128(belief.id.0).to_string(), &belief.claim.statement);
        let created = belief.evidence.iter().map(|item| item.first.at).min();
        let metadata =
            json!({"lodestar_belief": belief.id, "confidence": belief.confidence, "source": belief.source()});
        let mut record = match system {
            System::Mem0 => json!({"id": id, "memory": text}),
            System::Letta => {
                json!({"id": format!("block-{id}"), "label": format!("belief_{}", belief.id.short()), "value": text})
            }
            System::Zep => {
                let [source, relation, target] = edge_of(belief);
                json!({
                    "uuid": id,
                    "fact": text,
                    "fact_name": relation,
                    "source_node": {"name": source},
                    "target_node": {"name": target},
                    "rating": belief.confidence,
                    "expired_at": null,
                })
            }
        };
        if let Some(members) = record.as_object_mut() {
            members.extend([("created_at".into(), json!(created)), ("metadata".into(), metadata)]);
        }
        record
    };
    let list = system.dialect().lists.first().copied().unwrap_or_default();
    json!({"source": system, "exported_at": now, list: beliefs.iter().map(record).collect::<Vec<_>>()})
}

/// The names of a belief's source node, edge and target node in Zep. Words alone hang from their scope.
fn edge_of(belief: &Belief) -> [String; 3] {
    let (source, relation, target) = match &belief.claim.predicate {
        Some(parts) => (&parts.subject, parts.relation.as_str(), &parts.object),
        None => (&belief.scope.identifier, "", &belief.claim.statement),
    };
    let words: Vec<_> =
        relation.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let relation = if words.is_empty() { "RELATES_TO".to_owned() } else { words.join("_").to_uppercase() };
    [source, &relation, target].map(|name| name.chars().take(ZEP_NAME_CHARS).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn read(text: impl ToString) -> Result<Import, DocumentError> {
        Import::read(&Document { path: "export.json".into(), text: text.to_string() })
    }

    #[test]
    fn every_shape_of_each_system_is_recognised() {
        use System::{Letta, Mem0, Zep};
        let (memory, block) =
            (json!({"id": "1", "memory": "tea"}), json!({"label": "human", "value": "tea"}));
        let (passage, edge) =
            (json!({"id": "1", "text": "tea"}), json!({"uuid": "1", "name": "LIKES", "fact": "tea"}));
        for (system, file) in [
            (Mem0, json!({"source": "mem0", "memories": [memory]})),
            (Mem0, json!({"count": 1, "next": null, "results": [memory]})),
            (Mem0, json!([memory])),
            (Letta, json!({"source": "letta", "blocks": [block]})),
            (Letta, json!({"agents": [{"messages": []}], "blocks": [block], "tools": []})),
            (Letta, json!({"agent_type": "memgpt_agent", "core_memory": [block]})),
            (Letta, json!([passage])),
            (Zep, json!({"source": "Zep", "facts": [edge]})),
            (Zep, json!({"edges": [edge], "nodes": []})),
            (Zep, json!({"items": [edge]})),
            (Zep, json!([edge])),
        ] {
            let import = read(&file).unwrap();
            let claims: Vec<_> =
                import.assertions.iter().map(|one| (one.claim.statement.as_str(), one.quality)).collect();
            assert_eq!((import.system, claims), (system, vec![("tea", Quality::ExternalDocument)]), "{file}");
        }
    }

    #[test]
    fn a_bad_record_is_skipped_alone_and_placed() {
        let file = r#"{"source": "zep", "facts": [
            {"uuid": "a", "fact": "kept", "expired_at": null},
            {"uuid": "b", "fact": " "}, 7,
            {"uuid": "c", "fact": "sure", "rating": 9},
            {"fact": "nameless"},
            {"uuid": "d", "fact": "old \ud83d", "invalid_at": "2020-01-01T00:00:00Z"}]}"#;
        let import = read(file).unwrap();
        assert_eq!(import.assertions.iter().map(|one| one.stale).collect::<Vec<_>>(), [false, true]);
        let skipped: Vec<_> =
            import.skipped.iter().map(|bad| (bad.record, bad.line, bad.id.as_deref())).collect();
        assert_eq!(skipped, [(2, 3, Some("b")), (3, 3, None), (4, 4, Some("c")), (5, 5, None)]);
    }

    #[test]
    fn a_memory_past_the_limit_is_skipped_alone() {
        let records = [0, 1].map(|more| json!({"memory": "a".repeat(MAX_TEXT_BYTES + more)}));
        let import = read(json!(records)).unwrap();
        assert!(import.assertions.len() == 1 && import.skipped[0].record == 2);
    }

    #[test]
    fn another_kind_of_file_is_refused_with_what_was_expected() {
        for file in [r#"{"name": "app"}"#, r#"[{"name": "app"}]"#, r#"{"source": "mem0"}"#] {
            assert!(read(file).err().unwrap().to_string().contains("not an export"), "{file}");
        }
        assert!(read("{\n\"memories\": [,]}").err().unwrap().to_string().starts_with("export.json:2:"));
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn every_record_is_either_taken_or_named(texts in prop::collection::vec(prop::option::of(".{0,12}"), 0..8)) {
            let records: Vec<_> = texts.iter().map(|text| json!({"id": 1, "memory": text})).collect();
            let import = read(json!({"memories": records})).unwrap();
            prop_assert_eq!(import.assertions.len() + import.skipped.len(), texts.len());
        }
    }
}
