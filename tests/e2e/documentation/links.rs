use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::markdown::{Document, files};
use crate::support::*;

fn located(path: &Path) -> Option<PathBuf> {
    repository().join(path).canonicalize().ok()
}

/// The file that a link on `page` leads to, if there is one, and the link's anchor.
fn follow<'a>(page: &Document, link: &'a str) -> (Option<PathBuf>, Option<&'a str>) {
    let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    (located(&if file.is_empty() { page.path.clone() } else { page.folder().join(file) }), anchor)
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let pages = files("md");
    let anchors: HashMap<_, _> =
        pages.iter().map(|page| (located(&page.path).unwrap(), page.anchors())).collect();
    let mut broken = Vec::new();
    for page in &pages {
        for link in page.links() {
            let is_whole = match follow(page, &link) {
                (Some(file), Some(anchor)) => {
                    anchors.get(&file).is_some_and(|known| known.iter().any(|name| name == anchor))
                }
                (file, _) => file.is_some(),
            };
            broken.extend((!is_whole).then(|| format!("{}: {link}", page.path.display())));
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_index_links_to_every_page() {
    let pages = files("md");
    let index = pages.iter().find(|page| page.path == Path::new("docs/README.md")).unwrap();
    let listed = Vec::from_iter(index.links().iter().map(|link| follow(index, link).0));
    let manual =
        pages.iter().map(|page| &page.path).filter(|path| path.starts_with("docs") && **path != index.path);
    let missing = Vec::from_iter(manual.filter(|path| !listed.contains(&located(path))));
    assert!(missing.is_empty(), "docs/README.md does not link to {missing:?}");
}
