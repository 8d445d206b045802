use serde::{Deserialize, Deserializer};

/// Reads a list or a section. In YAML, a key whose content is all commented out is null, which means empty.
pub fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Reads a list that permits. With its last entry commented out it permits nothing, not everything.
pub(crate) fn listed<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<Vec<T>>, D::Error> {
    or_empty(deserializer).map(Some)
}
