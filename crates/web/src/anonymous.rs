//! Where a request comes from, and the limit on those that prove nothing else about their sender.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Instant;

use axum::extract::ConnectInfo;
use axum::http::header::RETRY_AFTER;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use ipnet::IpNet;
use model::{AddressRange, Rate};
use parking_lot::Mutex;
use policy::{Bucket, Pace};
use quick_cache::unsync::Cache;

use crate::problem::Problem;

/// The busiest stay, which are those that the limit is for.
const REMEMBERED_ADDRESSES: usize = 100_000;

pub struct AnonymousLimiter {
    trusted_proxies: Vec<IpNet>,
    rate: Rate,
    pace: Pace,
    buckets: Mutex<Cache<IpAddr, Bucket>>,
}

impl AnonymousLimiter {
    pub fn new(rate: Rate, trusted_proxies: &[AddressRange]) -> Self {
        Self {
            trusted_proxies: trusted_proxies.iter().map(AddressRange::network).collect(),

            pace: Pace::from(&rate),
            rate,
            buckets: Mutex::new(Cache::new(REMEMBERED_ADDRESSES)),
        }
    }

    /// Each proxy appends its peer, so only the end of `X-Forwarded-For` is not the client's own word.
    pub fn source(&self, request: &Parts) -> IpAddr {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let mut source = peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip().to_canonical());
        let lines = request.headers.get_all("x-forwarded-for").into_iter().rev();
        let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
        while self.trusted_proxies.iter().any(|proxy| proxy.contains(&source))
            && let Some(hop) = hops.next().and_then(address)
        {
            source = hop.to_canonical();
        }
        source
    }

    /// Counts one request from this address.
    pub fn admit(&self, source: IpAddr) -> Result<(), Problem> {
        // One IPv6 customer has a whole /64.
        let key = match source {
            IpAddr::V6(address) => Ipv6Addr::from(u128::from(address) >> 64 << 64).into(),
            IpAddr::V4(_) => source,
        };
        let (mut buckets, now, rate) = (self.buckets.lock(), Instant::now(), &self.rate);
        let bucket = buckets.get(&key).copied().unwrap_or(Bucket::full(now)).after_call(self.pace, now);
        bucket.map(|bucket| buckets.insert(key, bucket)).map_err(|wait| {
            let detail = format!(
                "This address is over the limit of {rate} for requests without a good token. Retry in {wait:?}."
            );
            Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
                .with_header(RETRY_AFTER, HeaderValue::from(wait.as_secs()))
        })
    }
}

/// Some load balancers add the port.
fn address(hop: &[u8]) -> Option<IpAddr> {
    let hop = std::str::from_utf8(hop).ok()?.trim();
    hop.parse().ok().or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hops_that_trusted_proxies_added_are_believed() {
        let limiter = AnonymousLimiter::new("1/min".parse().unwrap(), &["10.0.0.0/8".parse().unwrap()]);
        for (peer, forwarded, source) in [
            ("192.0.2.1:1", "198.51.100.7", "192.0.2.1"),
            ("10.0.0.1:1", "203.0.113.9, 198.51.100.7", "198.51.100.7"),
            ("10.0.0.1:1", "198.51.100.7:4711, 10.0.0.2", "198.51.100.7"),
            ("10.0.0.1:1", "198.51.100.7, unknown", "10.0.0.1"),
            ("[::ffff:10.0.0.1]:1", "2001:db8::1", "2001:db8::1"),
        ] {
            let request = axum::http::Request::builder().header("x-forwarded-for", forwarded);
            let request =
                request.extension(ConnectInfo(peer.parse::<SocketAddr>().unwrap())).body(()).unwrap();
            assert_eq!(limiter.source(&request.into_parts().0).to_string(), source, "{peer} {forwarded}");
        }
    }

    #[test]
    fn an_address_or_an_ipv6_network_has_one_allowance() {
        let limiter = AnonymousLimiter::new("1/min".parse().unwrap(), &[]);
        for (source, is_admitted) in [
            ("192.0.2.1", true),
            ("192.0.2.1", false),
            ("192.0.2.2", true),
            ("2001:db8::1", true),
            ("2001:db8::2", false),
            ("2001:db8:0:1::1", true),
        ] {
            assert_eq!(limiter.admit(source.parse().unwrap()).is_ok(), is_admitted, "{source}");
        }
    }
}
