//! Making one document of a file and the files that it refers to.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use crate::error::ImportError;
use crate::text::parse_text;
use crate::{Flaw, MAX_DOCUMENT_BYTES};

/// Bound (REST APIs): Files that one OpenAPI document refers to.
const MAX_FILES: usize = 5000;
/// Where the other files go in the one document.
const SECTION: &str = "x-files";

/// The paths of those files, in the same order.
const PATHS: &str = "x-file-paths";
/// For each file that is not among them, why.
const UNREAD: &str = "x-unread-files";
/// The one key of a document that stands for a file which could not be read.
pub(crate) const UNREADABLE: &str = "x-unreadable";

/// A document that is refused for this cause.
pub fn unreadable(cause: &str) -> String {
    json!({UNREADABLE: cause}).to_string()
}

/// Why a reference that does not start with `#` was not followed.
pub(crate) fn why_outside(root: &Value, reference: &str) -> ImportError {
    match root[UNREAD][reference].as_str() {
        Some(cause) => ImportError::UnusableFile { file: reference.into(), cause: cause.into() },
        None => ImportError::OutsideReference(reference.into()),
    }
}

/// A reference into another file, with that file's name again.
pub(crate) fn as_written(root: &Value, reference: &str) -> String {
    let restored = || {
        let rest = reference.strip_prefix("#/")?.strip_prefix(SECTION)?.strip_prefix('/')?;
        let (index, pointer) = rest.split_at(rest.find('/')?);
        Some(format!("{}#{pointer}", root[PATHS][index.parse::<usize>().ok()?].as_str()?))
    };
    restored().unwrap_or_else(|| reference.into())
}

/// `read` gets paths relative to the folder of the file `name`, whose content is `text`. A file that can't be
/// read costs only the operations that need it.
pub fn bundle<E: Display>(
    name: &Path,
    text: String,
    read: impl Fn(&Path) -> Result<String, E>,
) -> Result<String, Flaw> {
    let leaves_file = |after: &str| !after.trim_start_matches(['"', '\'', ':', ' ']).starts_with(['#', '{']);
    if !text.split("$ref").skip(1).any(leaves_file) {
        return Ok(text);
    }
    let mut files = Files {
        paths: vec![name.to_owned()],
        contents: vec![parse_text(&text)?],
        unread: Map::new(),
        bytes: text.len(),
        read,
    };
    let mut done = 0;
    while done < files.contents.len() {
        let mut content = files.contents[done].take();
        files.relink(&mut content, done);
        files.contents[done] = content;
        done += 1;
    }
    let others = Value::Array(files.contents.split_off(1));
    let mut root = files.contents.remove(0);
    if root.is_object() {
        root[SECTION] = others;
        root[PATHS] = files.paths[1..].iter().map(|path| path.to_string_lossy()).collect();
        root[UNREAD] = files.unread.into();
    }
    Ok(root.to_string())
}

struct Files<R> {
    paths: Vec<PathBuf>,
    contents: Vec<Value>,
    unread: Map<String, Value>,
    bytes: usize,
    read: R,
}

impl<E: Display, R: Fn(&Path) -> Result<String, E>> Files<R> {
    fn relink(&mut self, value: &mut Value, within: usize) {
        if let Some(Value::String(reference)) = value.get_mut("$ref") {
            let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let file = percent_decode_str(file).decode_utf8_lossy();
            if !file.contains(':') && !Path::new(&*file).has_root() {
                let path = normalized(&self.paths[within].with_file_name(&*file));
                *reference = match if file.is_empty() { Some(within) } else { self.index_of(&path) } {
                    Some(0) => format!("#{pointer}"),
                    Some(index) => format!("#/{SECTION}/{}{pointer}", index - 1),
                    None => path.to_string_lossy().into(),
                };
            }
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.relink(item, within)),
            Value::Object(members) => members.values_mut().for_each(|member| self.relink(member, within)),
            _ => {}
        }
    }

    /// Reads the file if this is its first mention.
    fn index_of(&mut self, path: &Path) -> Option<usize> {
        let (known, name) = (self.paths.iter().position(|known| known == path), path.to_string_lossy());
        if known.is_some() || self.unread.contains_key(&*name) {
            return known;
        }
        let content = self.load(path).map_err(|flaw| self.unread.insert(name.into(), flaw.reason.into()));
        self.contents.push(content.ok()?);
        self.paths.push(path.to_owned());
        Some(self.paths.len() - 1)
    }

    fn load(&mut self, path: &Path) -> Result<Value, Flaw> {
        let over =
            |limit, unit| Flaw::at("", format_args!("the document is over its limit of {limit} {unit}"));
        if self.paths.len() == MAX_FILES {
            return Err(over(MAX_FILES, "files"));
        }
        let text = (self.read)(path).map_err(|why| Flaw::at("", why))?;
        if self.bytes + text.len() > MAX_DOCUMENT_BYTES {
            return Err(over(MAX_DOCUMENT_BYTES, "bytes"));
        }
        self.bytes += text.len();
        parse_text(&text)
    }
}

fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut kept, component| {
        match component {
            Component::CurDir => {}
            Component::ParentDir if kept.file_name().is_some() => _ = kept.pop(),
            other => kept.push(other),
        }
        kept
    })
}
