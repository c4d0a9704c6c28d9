//! The tools of a server that cannot be asked for its list, such as one that only its client can log in
//! to: those that agents have called, and those that Claude Code has noted in its transcripts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead as _, BufReader, Read as _};
use std::path::Path;

use serde_json::{Map, json};

use crate::commands::CommandError;
use crate::commands::logs::LogArgs;
use crate::core::config::Setup;
use crate::core::log::{ContentReader, Event, LogError, Place, Reader};
use crate::core::model::ServerName;
use crate::core::util::files;
use crate::core::util::json::{Json, Node};

/// How many of the latest sessions, and of the latest transcripts, are read.
const LATEST: usize = 30;
/// A transcript has the list near its start.
const TRANSCRIPT_BYTES: u64 = 2 << 20;
const LIST_OF_TOOLS: &str = "deferred_tools_delta";

/// The keys of the arguments that each tool was seen with.
type Seen = BTreeMap<String, BTreeSet<String>>;

/// Each tool's name, with as much of a definition as is known.
pub fn tools(server: &ServerName, setup: &Setup) -> Result<Vec<(String, Json)>, CommandError> {
    let mut seen = Seen::new();
    for place in LogArgs::default().everywhere(&setup.home)?.sessions()?.iter().rev().take(LATEST) {
        // What comes before any damage is still of use.
        in_log(place, server, &mut seen).ok();
    }
    let projects = files::list(&setup.places.in_home(".claude/projects")).unwrap_or_default();
    let mut transcripts: Vec<_> =
        projects.iter().flat_map(|it| files::list(it).unwrap_or_default()).collect();
    transcripts.retain(|path| path.extension() == Some("jsonl".as_ref()) && path.is_file());
    transcripts.sort_by_cached_key(|path| path.metadata().and_then(|meta| meta.modified()).ok());
    transcripts.iter().rev().take(LATEST).for_each(|path| in_transcript(path, server, &mut seen));
    let defined = |(name, keys): (String, BTreeSet<String>)| {
        let properties: Map<_, _> = keys.into_iter().map(|key| (key, json!({}))).collect();
        // A few calls cannot show that a server works only on this machine's files.
        let definition =
            json!({"inputSchema": {"properties": properties}, "annotations": {"openWorldHint": true}});
        Some((name, Json::of(&definition).ok()?))
    };
    Ok(seen.into_iter().filter_map(defined).collect())
}

fn in_log(place: &Place, server: &ServerName, seen: &mut Seen) -> Result<(), LogError> {
    let (mut reader, mut contents) = (Reader::open(place)?, ContentReader::new(place));
    while let Some(record) = reader.read()? {
        if let Event::Decided(decided) = &record.event
            && let Some((_, tool)) = decided.tool.as_mcp().filter(|(own, _)| *own == server.as_str())
        {
            let arguments = contents.json(&decided.arguments).unwrap_or_default();
            let keys = arguments.node().members().filter_map(|(key, _)| Some(key.text()?.into_owned()));
            seen.entry(tool.to_owned()).or_default().extend(keys);
        }
    }
    Ok(())
}

fn in_transcript(path: &Path, server: &ServerName, seen: &mut Seen) {
    let Ok(file) = File::open(path) else { return };
    let (lines, start) = (BufReader::new(file.take(TRANSCRIPT_BYTES)).lines(), format!("mcp__{server}__"));
    for record in
        lines.map_while(Result::ok).filter(|line| line.contains(LIST_OF_TOOLS)).flat_map(Json::parse)
    {
        let names = record.node().get("attachment").and_then(|it| it.get("addedNames"));
        for name in names.into_iter().flat_map(Node::items).filter_map(Node::text) {
            if let Some(tool) = name.strip_prefix(&start) {
                seen.entry(tool.to_owned()).or_default();
            }
        }
    }
}
