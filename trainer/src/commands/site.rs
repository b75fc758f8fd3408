use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::ModelOption;
use crate::site::Site;

/// Write the app as static files for any web host
#[derive(Args)]
#[command(after_help = "Examples:
  temario site --output public
  temario site --output public --model mine.temario
  temario serve public")]
pub struct BuildSite {
    /// A new or empty folder, or one that holds an earlier Temário site
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    model: ModelOption,
}

impl BuildSite {
    pub fn run(self) -> Result<()> {
        let site = Site::build(self.model.load()?)?;
        site.write(&self.output)?;
        eprintln!("Wrote the site to {0}. Preview it with: temario serve {0}", self.output.display());
        Ok(())
    }
}
