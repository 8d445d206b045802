//! Following every link, whichever attribute it is in.

use std::collections::BTreeSet;

use super::Proxy;
use crate::support::*;

/// Starts at each page in the API's description, so that a new page is checked too. Returns the addresses that it opened.
pub async fn crawl(proxy: &Proxy, browser: &Browser) -> BTreeSet<String> {
    let description = Reply::to(http().get(proxy.at("/openapi.json"))).await.json;
    let routes = description["paths"].as_object().unwrap().iter();
    let pages =
        routes.filter(|(_, methods)| methods["get"]["tags"][0] == "pages").map(|(path, _)| path.as_str());
    let others = ["", "/", "/mcp", "/nowhere", "/console/keys/", "/console/connect?client=other"];
    let mut waiting = Vec::from_iter(pages.chain(others).map(|path| proxy.at(&path.replace(['{', '}'], ""))));
    let (mut visited, mut records) = (BTreeSet::new(), 0);
    while let Some(url) = waiting.pop() {
        let page = url.split(['?', '#']).next().unwrap();
        // Reading the trail adds to it.
        let is_record = page.rsplit_once("/console/audit/").is_some_and(|(_, id)| id.len() >= 32);
        records += usize::from(is_record);
        if (is_record && records > 5) || !visited.insert(page.to_owned()) {
            continue;
        }
        // A script fetches the fragments, and a browser that asks for one is sent to its page.
        for accept in ["text/html", "*/*"] {
            let request = proxy.http.get(&url).header("accept", accept).header("cookie", browser.cookies());
            let reply = Reply::to(request).await;
            let is_dead = reply.text.contains("There is no page at this address");
            assert!(reply.status < 500 && is_dead == url.ends_with("/nowhere"), "{url}: {reply:?}");
            waiting.extend(links_of(proxy, &reply));
            if reply.status != 303 {
                break;
            }
        }
    }
    visited
}

/// Fails at a link that leads to the proxy's host and is not under the path, or is under it twice.
pub fn links_of(proxy: &Proxy, reply: &Reply) -> Vec<String> {
    let is_page = reply.header("content-type").starts_with("text/html");
    let attributes = reply.text.match_indices("=\"").filter(|_| is_page).filter_map(|(at, _)| {
        let name = reply.text[..at].rsplit(' ').next()?;
        // These hold JSON Pointers.
        (!["data-pointer", "data-field"].contains(&name)).then(|| reply.text[at + 2..].split('"').next())?
    });
    let links = attributes.chain([reply.header("location")]);
    let paths = links
        .map(|link| link.strip_prefix(&proxy.origin).unwrap_or(link))
        .filter(|link| link.starts_with('/'));
    Vec::from_iter(paths.map(|path| {
        let route = path.strip_prefix(&proxy.prefix).filter(|route| route.starts_with('/'));
        assert!(route.is_some_and(|route| !route.starts_with(&proxy.prefix)), "{path} in {reply:?}");
        format!("{}{}", proxy.origin, path.replace("&amp;", "&").replace("&#38;", "&"))
    }))
}
