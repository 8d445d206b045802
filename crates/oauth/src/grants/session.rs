//! Sessions in the console. Each is a grant whose secret is in a cookie, so it is listed, revoked and checked at its
//! issuer like any other.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use model::CONSOLE_CLIENT;
use store::DelegationFilter;
use vault::random_secret;

use super::{Flow, Granted, Grants, SignedIn, grant_id};
use crate::access::Access;
use crate::{OauthError, Origin, Step};

/// How long a sign-out waits for the database before it answers. The work goes on after that.
const SIGN_OUT_WAIT: Duration = Duration::from_secs(3);
const MAX_UNSAVED_SIGN_OUTS: usize = 100_000;

impl Grants {
    pub(crate) async fn begin_session(
        &self,
        next: String,
        mut signed_in: SignedIn,
        source: IpAddr,
    ) -> Result<Step, OauthError> {
        // A key stays the client, so that a lock on it holds here too.
        signed_in.identity.client.take_if(|_| signed_in.key.is_none());
        let access = Access {
            client_id: CONSOLE_CLIENT.into(),
            client_name: Some("Toolgate console".into()),
            origin: Origin::Operator,
            path: "/console".into(),
            scopes: Vec::new(),
        };
        let secret = random_secret();
        self.create(Flow::Console, &secret, access.clone(), &access, signed_in, source).await?;
        Ok(Step::SignedIn { secret, next })
    }

    /// Asks no issuer and heeds no lock. False if the database has yet to take it: this replica then refuses the
    /// session, and [`Grants::save_sign_outs`] tries again.
    pub async fn end_session(self: &Arc<Self>, secret: &str, reason: &'static str, source: IpAddr) -> bool {
        let (grants, id) = (self.clone(), grant_id(secret));
        let saving = tokio::spawn(async move {
            let Err(error) = grants.save_sign_out(&id, reason, source).await else { return true };
            let mut unsaved = grants.unsaved_sign_outs.lock();
            if unsaved.len() < MAX_UNSAVED_SIGN_OUTS {
                unsaved.insert(id, (reason, source));
            } else {
                tracing::error!(%error, grant = id, "a sign-out is lost, since too many wait for the database");
            }
            false
        });
        matches!(tokio::time::timeout(SIGN_OUT_WAIT, saving).await, Ok(Ok(true)))
    }

    /// Stores the sign-outs that came while the database was down.
    pub async fn save_sign_outs(self: Arc<Self>) {
        let unsaved = self.unsaved_sign_outs.lock().clone();
        for (id, (reason, source)) in unsaved {
            if self.save_sign_out(&id, reason, source).await.is_err() {
                return;
            }
            self.unsaved_sign_outs.lock().remove(&id);
        }
    }

    async fn save_sign_out(&self, id: &str, reason: &str, source: IpAddr) -> Result<(), store::Error> {
        let filter = DelegationFilter { id: Some(id), ..DelegationFilter::default() };
        match self.delegations.find_promptly::<Granted>(filter).await {
            Ok(Some(grant)) if grant.summary.flow == Flow::Console => self.sign_out(id, reason, source).await,
            // Anyone can make up a cookie, and must cause no write with it. A row that can't be read lets nobody in.
            Ok(_) | Err(store::Error::Unreadable(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}
