use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use pollster::block_on;
use serde_json::json;
use temario_search::export;
use temario_search::facet::Facet;
use temario_search::query::{Order, Search};
use temario_search::read::{Library, Results};
use temario_shared::text::key;

use crate::site::folder::Folder;

const BILLS_PER_CHUNK: usize = 20_000;

/// Search a site's bills as its page does, and print them as JSON Lines
#[derive(Args)]
#[command(after_help = "Examples:
  temario search --site public \"PL 2630/2020\"
  temario search --site public '\"saúde mental\" escola' --filter ano=2023 --sort newest
  temario search --site public vacina --counts
  temario search --site public --all-types --limit 0 > everything.jsonl")]
pub struct SearchSite {
    /// Words, \"a phrase\", or a bill's name. With none, every bill matches
    #[arg(value_name = "QUERY")]
    words: Vec<String>,
    /// A folder written by `temario site`
    #[arg(long, value_name = "DIR")]
    site: PathBuf,
    /// Keep the bills with this tema, origem, ano, tipo, situacao, autor, coautor, partido or uf
    #[arg(long, value_name = "NAME=VALUE", value_parser = filter)]
    filter: Vec<(Facet, String)>,
    /// Include amendments, opinions and requests
    #[arg(long)]
    all_types: bool,
    #[arg(long, value_enum, default_value = "relevance")]
    sort: Sort,
    /// How many bills to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print the count of each filter's values instead
    #[arg(long)]
    counts: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Relevance,
    Newest,
    Oldest,
}

fn filter(text: &str) -> Result<(Facet, String)> {
    let (name, value) = text.split_once('=').context("write it as NAME=VALUE, such as ano=2023")?;
    let facet = Facet::ALL.into_iter().find(|facet| facet.parameter() == key(name));
    Ok((
        facet.with_context(|| format!("the filters are {}", Facet::ALL.map(Facet::parameter).join(", ")))?,
        value.into(),
    ))
}

impl SearchSite {
    pub fn run(self) -> Result<()> {
        let folder = Folder(self.site.clone());
        let catalogue = folder.catalogue()?.context("this site has no bills; give `temario site` some")?;
        block_on(self.search(&Library::new(catalogue, folder), &mut io::stdout().lock()))
    }

    async fn search(&self, library: &Library<Folder>, output: &mut impl Write) -> Result<()> {
        let order = match self.sort {
            Sort::Relevance => Order::Relevance,
            Sort::Newest => Order::Newest,
            Sort::Oldest => Order::Oldest,
        };
        let mut search = Search { text: self.words.join(" "), all_types: self.all_types, order, ..Search::default() };
        for (facet, value) in &self.filter {
            search.filters.insert((*facet, value_meant(library, *facet, value).await?));
        }
        let results = library.search(&search).await?;
        let (total, others) = (results.total(), results.of_other_types());
        let shown = if self.limit == 0 { total } else { self.limit.min(total) };
        if self.counts {
            write_counts(library, &results, output).await?;
        } else {
            for places in results.first(shown).chunks(BILLS_PER_CHUNK) {
                output.write_all(&export::json_lines(
                    &library.bills_with_statuses(places).await?,
                    library.catalogue.source,
                ))?;
            }
        }
        let cut = if shown < total && !self.counts {
            format!(", {shown} shown (--limit 0 shows all)")
        } else {
            String::new()
        };
        let others = if others > 0 { format!("; {others} more with --all-types") } else { String::new() };
        eprintln!("{total} found{cut}{others}");
        Ok(())
    }
}

/// The site's own value for one typed in other case or accents, or for an author's name.
async fn value_meant(library: &Library<Folder>, facet: Facet, typed: &str) -> Result<String> {
    let everything = library.search(&Search { all_types: true, ..Search::default() }).await?;
    let (values, wanted) = (library.count(&everything, facet).await?.unwrap_or_default(), key(typed));
    let exact = values.iter().find(|count| count.value == typed);
    let found = exact.or_else(|| values.iter().find(|count| key(&count.value) == wanted || key(&count.name) == wanted));
    if found.is_none() {
        eprintln!("warning: no bill has {}={typed}; --counts lists the values", facet.parameter());
    }
    Ok(found.map_or(typed, |count| &count.value).into())
}

async fn write_counts(library: &Library<Folder>, results: &Results, output: &mut impl Write) -> Result<()> {
    for facet in Facet::ALL {
        for count in library.count(results, facet).await?.into_iter().flatten() {
            writeln!(
                output,
                "{}",
                json!({"filter": facet.parameter(), "value": count.value, "name": count.name, "bills": count.bills})
            )?;
        }
    }
    Ok(())
}
