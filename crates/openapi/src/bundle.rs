//! Making one document of a file and the files that it refers to.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::document::parse_text;
use crate::{Flaw, MAX_DOCUMENT_BYTES};

const MAX_FILES: usize = 5000;
/// Where the other files go in the one document.
const SECTION: &str = "x-files";

/// `read` gets paths relative to the folder of the file `name`, whose content is `text`. A reference to a
/// file that can't be read stays as it is, so only the operations that need it are skipped.
pub fn bundle(name: &Path, text: String, read: impl Fn(&Path) -> Option<String>) -> Result<String, Flaw> {
    let leaves_file = |after: &str| !after.trim_start_matches(['"', '\'', ':', ' ']).starts_with(['#', '{']);
    if !text.split("$ref").skip(1).any(leaves_file) {
        return Ok(text);
    }
    let mut files =
        Files { paths: vec![name.to_owned()], contents: vec![parse_text(&text)?], bytes: text.len(), read };
    let mut done = 0;
    while done < files.contents.len() {
        let mut content = files.contents[done].take();
        files.relink(&mut content, done)?;
        files.contents[done] = content;
        done += 1;
    }
    let others = Value::Array(files.contents.split_off(1));
    let mut root = files.contents.remove(0);
    root.as_object_mut().map(|root| root.insert(SECTION.into(), others));
    Ok(root.to_string())
}

struct Files<R> {
    paths: Vec<PathBuf>,
    contents: Vec<Value>,
    bytes: usize,
    read: R,
}

impl<R: Fn(&Path) -> Option<String>> Files<R> {
    fn relink(&mut self, value: &mut Value, within: usize) -> Result<(), Flaw> {
        if let Some(Value::String(reference)) = value.get_mut("$ref") {
            let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            match if file.is_empty() { Some(within) } else { self.load(file, within)? } {
                Some(0) => *reference = format!("#{pointer}"),
                Some(index) => *reference = format!("#/{SECTION}/{}{pointer}", index - 1),
                None => {}
            }
        }
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.relink(item, within)),
            Value::Object(members) => members.values_mut().try_for_each(|member| self.relink(member, within)),
            _ => Ok(()),
        }
    }

    fn load(&mut self, file: &str, within: usize) -> Result<Option<usize>, Flaw> {
        let file = percent_decode_str(file).decode_utf8_lossy();
        if file.contains(':') || Path::new(&*file).has_root() {
            return Ok(None);
        }
        let path = normalized(&self.paths[within].with_file_name(&*file));
        if let Some(known) = self.paths.iter().position(|known| *known == path) {
            return Ok(Some(known));
        }
        let Some(text) = (self.read)(&path) else { return Ok(None) };
        self.bytes += text.len();
        if self.paths.len() == MAX_FILES || self.bytes > MAX_DOCUMENT_BYTES {
            return Err(Flaw::at(
                "",
                format_args!(
                    "with its files it is over the limit of {MAX_FILES} files or {MAX_DOCUMENT_BYTES} bytes"
                ),
            ));
        }
        // Documents also refer to code samples and prose this way.
        let Ok(content) = parse_text(&text) else { return Ok(None) };
        self.contents.push(content);
        self.paths.push(path);
        Ok(Some(self.paths.len() - 1))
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
