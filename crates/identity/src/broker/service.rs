use std::sync::Arc;

use super::registration::Site;
use super::{Renewing, Token};
use crate::remote::RemoteError;

/// One token for all callers, by client credentials.
pub(super) struct ServiceTokens {
    site: Site,
    token: Renewing<()>,
}

impl ServiceTokens {
    pub fn new(site: Site) -> Self {
        Self { site, token: Renewing::new(1) }
    }

    pub async fn token(&self, rejected: Option<&Token>) -> Result<Arc<Token>, RemoteError> {
        let fetching = async {
            let peer = self.site.peer(&self.site.as_service().await?);
            peer.client_credentials(&self.site.settings.scopes).await.map(|tokens| Token::of(&tokens))
        };
        self.token.get((), |token| token.differs_from(rejected), fetching).await
    }
}
