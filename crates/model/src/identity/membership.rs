use std::fmt;

use chrono::{DateTime, Utc};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{Member, Moment};

/// A member, for good or until some time.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Membership {
    Lasting(Member),
    Expiring(ExpiringMember),
}

/// A member that is written with these keys loses its membership at a set time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpiringMember {
    /// This is the user, group, claim or service.
    pub member: Member,
    /// The membership ends at this time.
    pub expires_at: Moment,
}

impl Membership {
    pub fn member(&self) -> &Member {
        let (Self::Lasting(member) | Self::Expiring(ExpiringMember { member, .. })) = self;
        member
    }

    pub fn expires_at(&self) -> Option<DateTime<Utc>> {
        if let Self::Expiring(expiring) = self { Some(expiring.expires_at.time()) } else { None }
    }
}

// An untagged enum would replace the cause of a mistake with "did not match any variant".
impl<'de> Deserialize<'de> for Membership {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EitherForm)
    }
}

struct EitherForm;

impl<'de> Visitor<'de> for EitherForm {
    type Value = Membership;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a member such as group:corp/eng, or {member: …, expires_at: …}")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Membership, E> {
        text.parse().map(Membership::Lasting).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Membership, A::Error> {
        ExpiringMember::deserialize(MapAccessDeserializer::new(map)).map(Membership::Expiring)
    }
}
