//! Statements given to a database's client.

use crate::core::shell::Risk;
use crate::core::shell::syntax::HOLE;

const WIPES: [&str; 4] = ["drop", "truncate", "flushall", "flushdb"];
const WIPING_CALLS: [&str; 4] = [".drop", ".deletemany(", ".remove(", ".shutdownserver("];
const WRITES: &str = "insert update alter create grant revoke replace merge rename set del unlink shutdown \
    hset hdel mset lpush rpush sadd srem zadd zrem ltrim expire publish xadd xtrim";
const WRITING_CALLS: [&str; 6] =
    [".insert", ".update", ".replaceone(", ".deleteone(", ".bulkwrite(", ".createuser("];

/// The first statement that wipes data, acts on the server or, on another machine's database, changes it.
pub fn worst(text: &str, is_remote: bool) -> Option<(Risk, String)> {
    let code = without_prose(text).to_ascii_lowercase();
    code.split(';').find_map(|statement| {
        let words: Vec<_> = statement.split_whitespace().collect();
        let first = *words.first()?;
        let opens_line =
            |line: &str| line.split_whitespace().next().is_some_and(|word| WIPES.contains(&word));
        let wipes = statement.lines().any(opens_line)
            || words.windows(2).any(|pair| pair == ["delete", "from"] || pair == ["detach", "delete"])
            || (first == "delete" && words.contains(&"from"))
            || (first == "alter" && words.contains(&"drop"))
            || (first == "update" && words.contains(&"set") && !is_narrowed(&words))
            || (matches!(first, "del" | "unlink") && statement.contains(HOLE))
            || WIPING_CALLS.iter().any(|call| statement.contains(call));
        let writes = WRITES.split(' ').any(|verb| verb == first)
            || WRITING_CALLS.iter().any(|call| statement.contains(call));
        let risk = match first {
            "explain" if !statement.contains("analyze") => return None,
            _ if wipes => Risk::DropDatabase,
            _ if is_remote && writes => Risk::CloudWrite,
            _ if administers(&words) => Risk::System,
            _ => return None,
        };
        Some((risk, words.join(" ")))
    })
}

/// Whether there is a `where` that some row could fail.
fn is_narrowed(words: &[&str]) -> bool {
    let condition: String = words.iter().copied().skip_while(|word| *word != "where").collect();
    !matches!(condition.as_str(), "" | "where1" | "where1=1" | "wheretrue")
}

/// Whether a statement acts on the server itself: its process, its machine, or who may do everything.
fn administers(words: &[&str]) -> bool {
    match words {
        ["shutdown" | "kill", ..] | ["alter", "system", ..] | ["set", "global", ..] => true,
        ["alter" | "create", "user" | "role", rest @ ..] => rest.contains(&"superuser"),
        ["grant", rest @ ..] => rest.ends_with(&["to", "public"]) || rest.contains(&"*.*"),
        ["copy", rest @ ..] => rest.contains(&"program"),
        _ => words
            .iter()
            .any(|word| word.starts_with("pg_terminate_backend(") || word.starts_with("xp_cmdshell")),
    }
}

/// Drops quoted strings and comments, where `drop table` is only words.
fn without_prose(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(next) = text.chars().next() {
        let pairs = [("'", "'"), ("--", "\n"), ("/*", "*/")];
        match pairs.iter().find_map(|(opener, closer)| Some((text.strip_prefix(opener)?, closer))) {
            Some((inside, closer)) => {
                text = inside.split_once(closer).map_or("", |(_, after)| after);
                code.push(' ');
            }
            None => {
                code.push(next);
                text = text.split_at(next.len_utf8()).1;
            }
        }
    }
    code
}
