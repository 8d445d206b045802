//! Finding a gateway's own address in what someone typed or pasted.

use anyhow::anyhow;
use model::{BaseUrl, WebUrl};

/// People paste the address of a page, or the one that their MCP client has. But a gateway's own address may have a path
/// too, so `https://host/mcp` has two readings.
#[derive(Clone)]
pub struct Address {
    /// All that comes before the first thing that looks like a route.
    likeliest: WebUrl,
    /// Longest first.
    longer: Vec<WebUrl>,
}

impl Address {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let text = text.split(['?', '#']).next().unwrap_or_default();
        let whole = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        let url = whole.parse::<WebUrl>().map_err(|why| anyhow!(why))?.url();
        let path = url.path().trim_end_matches('/');
        let read_to = |end: usize| {
            let mut url = url.clone();
            url.set_path(&path[..end]);
            BaseUrl::new(&url).map(|base| base.url().clone())
        };
        let routes = path.match_indices('/').map(|(at, _)| at).filter(|at| BaseUrl::is_route(&path[*at..]));
        let mut ends = routes.chain([path.len()]);
        let likeliest = read_to(ends.next().unwrap_or_default())?;
        Ok(Self { likeliest, longer: ends.rev().filter_map(|end| read_to(end).ok()).collect() })
    }

    pub fn likeliest(&self) -> &WebUrl {
        &self.likeliest
    }

    /// The readings that hold only if a gateway answers there.
    pub fn longer(&self) -> &[WebUrl] {
        &self.longer
    }

    pub fn readings(&self) -> impl Iterator<Item = &WebUrl> {
        self.longer.iter().chain([&self.likeliest])
    }

    /// Another command finds the same gateway in this.
    pub fn longest(&self) -> &WebUrl {
        self.longer.first().unwrap_or(&self.likeliest)
    }
}

/// One that is known to be the gateway's own.
impl From<WebUrl> for Address {
    fn from(url: WebUrl) -> Self {
        Self { likeliest: url, longer: Vec::new() }
    }
}
