use url::form_urlencoded;

/// What a form or a query says, in order. A name may repeat.
#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        form_urlencoded::parse(encoded).collect()
    }

    /// Exactly as it was typed. Empty if it is absent.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Trimmed. `None` if that leaves nothing.
    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|text| !text.is_empty())
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Of a field with commas or spaces between them.
    pub fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name).split([',', ' ']).filter(|word| !word.is_empty())
    }

    pub fn holds(&self, name: &str, value: &str) -> bool {
        self.all(name).any(|other| other == value)
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn without(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| !names.contains(&name.as_str())).cloned().collect())
    }

    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut fields = self.without(&[name]);
        fields.0.push((name.into(), value.to_string()));
        fields
    }

    /// Trimmed, and without those that are then empty.
    pub fn tidied(&self) -> Self {
        self.0
            .iter()
            .map(|(name, value)| (name, value.trim()))
            .filter(|(_, value)| !value.is_empty())
            .collect()
    }

    pub fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }
}

/// A browser sends each line break of a text area as CRLF.
impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Fields {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(
            pairs
                .into_iter()
                .map(|(name, value)| (name.as_ref().into(), value.as_ref().replace("\r\n", "\n")))
                .collect(),
        )
    }
}

/// Trimmed, and without the blank ones.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}
