//! Reading the repository's Markdown files, and writing the generated ones.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

use crate::support::*;

pub struct Document {
    /// From the repository's root.
    pub path: PathBuf,
    pub text: String,
}

/// Each file of the repository with this extension, in the order of their paths, apart from what tools put there.
pub fn files(extension: &str) -> Vec<Document> {
    let root = repository();
    let walk = WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = name.starts_with('.') && !matches!(&*name, ".ci" | ".github");
        !is_hidden && !matches!(&*name, "target" | "dist" | "node_modules")
    });
    walk.map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .map(|path| Document {
            text: std::fs::read_to_string(&path).unwrap(),
            path: path.strip_prefix(&root).unwrap().into(),
        })
        .collect()
}

impl Document {
    fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
    }

    /// The text of each element whose start is `wanted`.
    fn texts(&self, wanted: impl Fn(&Tag<'_>) -> bool) -> Vec<String> {
        let (mut texts, mut open) = (Vec::new(), None::<(TagEnd, String)>);
        for event in self.events() {
            match (event, &mut open) {
                (Event::Start(tag), None) if wanted(&tag) => open = Some((tag.to_end(), String::new())),
                (Event::Text(part) | Event::Code(part), Some((_, text))) => text.push_str(&part),
                (Event::End(tag), Some((end, _))) if tag == *end => {
                    texts.extend(open.take().map(|(_, text)| text))
                }
                _ => {}
            }
        }
        texts
    }

    pub fn blocks(&self, language: &str) -> Vec<String> {
        self.texts(|tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(info)) if **info == *language))
    }

    /// A heading that repeats an earlier one gets a number, as on GitHub.
    pub fn anchors(&self) -> Vec<String> {
        let headings = self.texts(|tag| matches!(tag, Tag::Heading { .. }));
        let plain = Vec::from_iter(headings.iter().map(|heading| anchor(heading)));
        let numbered = |(index, name): (usize, &String)| match plain[..index]
            .iter()
            .filter(|earlier| *earlier == name)
            .count()
        {
            0 => name.clone(),
            repeats => format!("{name}-{repeats}"),
        };
        plain.iter().enumerate().map(numbered).collect()
    }

    /// The targets of its links and images, apart from those on other sites.
    pub fn links(&self) -> Vec<String> {
        let targets = self.events().filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.to_string())
            }
            _ => None,
        });
        targets.filter(|target| url::Url::parse(target).is_err()).collect()
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap()
    }
}

/// What GitHub makes of a heading.
pub fn anchor(heading: &str) -> String {
    let mut kept = heading.to_lowercase();
    kept.retain(|character| character.is_alphanumeric() || " -_".contains(character));
    kept.replace(' ', "-")
}

pub fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = format!("| {} |\n|{}\n", headings.join(" | "), "---|".repeat(headings.len()));
    for row in rows {
        let cells = Vec::from_iter(row.iter().map(|cell| one_line(cell).replace('|', "\\|")));
        table += &squeezed(&format!("| {} |\n", cells.join(" | ")));
    }
    table
}

/// Compares `docs/reference/{name}` with `page`, under a note of where its words come from.
pub fn assert_page_current(name: &str, source: &str, page: &str) {
    let note = format!(
        "<!-- Generated from {source}.\n     To rewrite it: TOOLGATE_TEST_UPDATE=1 cargo test --workspace --test e2e documentation:: -->"
    );
    assert_current(&format!("docs/reference/{name}"), &format!("{note}\n\n{page}"));
}

#[test]
fn anchors_and_links_are_read_as_github_reads_them() {
    let text = "# A gateway that can't `serve`\n## Keys\n## Keys\n```sh\n# no heading [x](no-link)\n```\n[a](b.md#c) ![d](e.png) [f](https://example.com)";
    let page = Document { path: "a.md".into(), text: text.into() };
    assert_eq!(page.anchors(), ["a-gateway-that-cant-serve", "keys", "keys-1"]);
    assert_eq!(page.links(), ["b.md#c", "e.png"]);
}
