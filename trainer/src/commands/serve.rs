use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use tiny_http::{Header, Method, Request, Response, Server};

use super::ModelOption;
use crate::site::{INDEX, Site};

/// Preview the app on this machine
#[derive(Args)]
#[command(after_help = "Examples:
  temario serve
  temario serve --model mine.temario --port 3000
  temario serve public")]
pub struct Serve {
    /// A folder written by `temario site` [default: build the site in memory]
    #[arg(value_name = "DIR", conflicts_with = "model")]
    site: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOption,
    /// The port on localhost; 0 takes any free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let site = match &self.site {
            Some(folder) => Site::read(folder)?,
            None => Site::build(self.model.load()?)?,
        };
        let server = Server::http((Ipv4Addr::LOCALHOST, self.port));
        let server =
            server.map_err(|error| anyhow!("cannot listen on port {}: {error}; try another with --port", self.port))?;
        println!("Serving on http://{}/ (Ctrl-C stops)", server.server_addr());
        std::thread::scope(|scope| {
            for request in server.incoming_requests() {
                // A visitor who leaves mid-download is no error of ours.
                scope.spawn(|| respond(request, &site).is_ok());
            }
        });
        Ok(())
    }
}

/// Names are looked up among the site's files and never reach the file system.
fn respond(request: Request, site: &Site) -> std::io::Result<()> {
    if !matches!(request.method(), Method::Get | Method::Head) {
        return request.respond(Response::empty(405));
    }
    let name = match request.url().split('?').next().unwrap_or_default().trim_start_matches('/') {
        "" => INDEX,
        name => name,
    };
    let Some(bytes) = site.file(name) else {
        return request.respond(Response::from_string("Not found").with_status_code(404));
    };
    let media_type = mime_guess::from_path(name).first_or_octet_stream();
    // Every name but the index carries its content's hash.
    let caching = if name == INDEX { "no-cache" } else { "max-age=31536000, immutable" };
    let headers = [("Content-Type", media_type.as_ref()), ("Cache-Control", caching)];
    let headers = headers.map(|(name, value)| Header::from_bytes(name, value).expect("the header is ASCII"));
    request.respond(
        Response::new(200.into(), headers.into(), bytes, Some(bytes.len()), None).with_chunked_threshold(usize::MAX),
    )
}
