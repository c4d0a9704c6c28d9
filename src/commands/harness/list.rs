use serde::Serialize;

use super::AuthorArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::util::text::{count, one_line};
use crate::harness::pack::{FIRST_PARTY, Pack};

/// Show packs and their probes. Nothing is run
#[derive(clap::Args)]
pub struct Args {
    /// A folder, a manifest, or a pack's name [default: the first-party packs that test Lodestar itself]
    #[arg(long, value_name = "PACK")]
    pack: Option<String>,
    #[command(flatten)]
    authors: AuthorArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    version: &'a str,
    description: Option<&'a str>,
    signed_by: Option<&'a str>,
    probes: Vec<ListedProbe<'a>>,
}

#[derive(Serialize)]
struct ListedProbe<'a> {
    name: &'a str,
    kind: &'a str,
    asserts: &'a str,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let wanted = args.pack.as_deref().map_or(FIRST_PARTY.to_vec(), |pack| vec![pack]);
    let packs: Vec<_> =
        wanted.into_iter().map(|pack| args.authors.load(pack, &home)).collect::<Result<_, _>>()?;
    Ok(ui.show(args.format, &packs.iter().map(listed).collect::<Vec<_>>(), |ui, packs| {
        packs.iter().try_for_each(|pack| {
            let signed = pack.signed_by.map(|author| format!(", signed by {author}")).unwrap_or_default();
            let (probes, about) = (count(pack.probes.len(), "probe"), pack.description.unwrap_or_default());
            ui.line(one_line(&format!("{} {} ({probes}{signed}) {about}", pack.name, pack.version)))?;
            let rows = pack
                .probes
                .iter()
                .map(|probe| [probe.name, probe.kind, probe.asserts.trim()].map(str::to_owned));
            ui.table(["Probe", "Kind", "Asserts"], rows)
        })
    })?)
}

fn listed(pack: &Pack) -> Listed<'_> {
    let probes = pack.probes.iter().map(|probe| ListedProbe {
        name: &probe.name,
        kind: probe.kind(),
        asserts: probe.description(),
    });
    Listed {
        name: pack.name(),
        version: &pack.manifest.version,
        description: pack.manifest.description.as_deref(),
        signed_by: pack.manifest.signature.as_ref().map(|signature| signature.signer_id.as_str()),
        probes: probes.collect(),
    }
}
