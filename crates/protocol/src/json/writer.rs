use super::RawObject;

/// Builds a JSON object out of pieces that are JSON already.
#[derive(Debug, Default)]
pub struct ObjectWriter {
    text: String,
}

impl ObjectWriter {
    pub fn new() -> Self {
        Self::default()
    }

    /// `json` must be one whole JSON value.
    pub fn raw(&mut self, key: &str, json: &str) -> &mut Self {
        self.text.reserve(key.len() + json.len() + 64);
        self.text.push(if self.text.is_empty() { '{' } else { ',' });
        self.push_string(key);
        self.text.push(':');
        self.text.push_str(json);
        self
    }

    pub fn string(&mut self, key: &str, text: &str) -> &mut Self {
        self.raw(key, "").push_string(text);
        self
    }

    /// Copies the members of `object`, but for those named in `except`.
    pub fn copy(&mut self, object: &RawObject<'_>, except: &[&str]) -> &mut Self {
        for (key, json) in object.iter().filter(|(key, _)| !except.contains(key)) {
            self.raw(key, json);
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn finish(&mut self) -> String {
        self.text.push_str(if self.text.is_empty() { "{}" } else { "}" });
        std::mem::take(&mut self.text)
    }

    fn push_string(&mut self, text: &str) {
        if text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
            self.text.extend(["\"", text, "\""]);
        } else {
            self.text.push_str(&super::quote(text));
        }
    }
}
