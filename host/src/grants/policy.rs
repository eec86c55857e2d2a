//! Whether an outbound request may be made, and how. No I/O.

use std::net::{IpAddr, Ipv4Addr};

use http::Method;
use url::{Host, Url};

use crate::config::{HostMatch, HostRule, plain_segments};

/// The URLs that a connection signs in to.
#[derive(Debug, PartialEq)]
pub struct ConnectionScope {
    pub rule: HostRule,
    pub token_url: Option<Url>,
}

#[derive(Debug, PartialEq)]
pub enum Route {
    /// With the credentials of the connection at this index.
    Connection(usize),
    /// To wherever the name leads.
    Named,
    /// To public addresses only.
    PublicOnly,
}

#[derive(Debug, PartialEq)]
pub enum Denied {
    NotGranted,
    PrivateAddress,
    TokenEndpoint,
    /// `CONNECT` opens a raw socket, and `TRACE` echoes credentials.
    Method,
}

pub fn route(
    hosts: &[HostRule],
    connections: &[&ConnectionScope],
    method: &Method,
    url: &Url,
) -> Result<Route, Denied> {
    if ["CONNECT", "TRACE"].iter().any(|name| method.as_str().eq_ignore_ascii_case(name)) {
        return Err(Denied::Method);
    }
    let is_token_endpoint =
        connections.iter().filter_map(|it| it.token_url.as_ref()).any(|it| could_reach(url, it));
    let connection = (connections.iter().enumerate())
        .filter(|(_, scope)| scope.rule.matches(url).is_some())
        .max_by_key(|(_, scope)| scope.rule.specificity());
    let address = match url.host() {
        Some(Host::Ipv4(address)) => Some(address.into()),
        Some(Host::Ipv6(address)) => Some(address.into()),
        _ => None,
    };
    match (connection, hosts.iter().filter_map(|rule| rule.matches(url)).max()) {
        (Some((index, _)), _) if !is_token_endpoint => Ok(Route::Connection(index)),
        (_, Some(HostMatch::Named)) => Ok(Route::Named),
        (_, Some(HostMatch::Wildcard)) if address.is_none_or(is_public) => Ok(Route::PublicOnly),
        (_, Some(HostMatch::Wildcard)) => Err(Denied::PrivateAddress),
        (Some(_), None) => Err(Denied::TokenEndpoint),
        (None, None) => Err(Denied::NotGranted),
    }
}

/// Whether a lenient server could take `url` for `endpoint`, or for something under it.
fn could_reach(url: &Url, endpoint: &Url) -> bool {
    let mut origin = endpoint.clone();
    origin.set_path("");
    origin.set_query(None);
    let same_server = HostRule::under(&origin).is_ok_and(|rule| rule.matches(url).is_some());
    let paths = plain_segments(url.path()).zip(plain_segments(endpoint.path()));
    same_server && paths.is_none_or(|(path, endpoint)| path.starts_with(&endpoint))
}

/// The addresses of a name that a wildcard may dial.
pub fn public_only<T>(
    addresses: impl Iterator<Item = T>,
    ip: impl Fn(&T) -> IpAddr,
) -> Result<Vec<T>, Denied> {
    let public: Vec<_> = addresses.filter(|address| is_public(ip(address))).collect();
    if public.is_empty() { Err(Denied::PrivateAddress) } else { Ok(public) }
}

/// Whether `address` is on the public internet, by IANA's special-purpose registries.
fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 0, 0 | 2, _]
                | [192, 168, ..]
                | [198, 18..=19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
                // Azure's platform endpoint has a public-looking address.
                | [168, 63, 129, 16]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, ..] => false,
            [first, ..] => (0x2000..=0x3fff).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_by_the_most_specific_grant() {
        let hosts = ["http://*:*", "http://127.0.0.1:8080/v1/"].map(|rule| rule.parse().unwrap());
        let scope = |rule: &str, token_url: Option<&str>| ConnectionScope {
            rule: rule.parse().unwrap(),
            token_url: token_url.map(|url| url.parse().unwrap()),
        };
        let (whole, part) = (
            scope("https://s.test", Some("https://s.test/oauth/token")),
            scope("https://s.test/b", None),
        );
        for (method, url, outcome) in [
            ("GET", "https://s.test/a", Ok(Route::Connection(0))),
            ("GET", "https://s.test/b/1", Ok(Route::Connection(1))),
            ("POST", "https://s.test/oauth/token", Err(Denied::TokenEndpoint)),
            ("POST", "https://s.test.//OAuth/%74oken;x/", Err(Denied::TokenEndpoint)),
            ("POST", "https://s.test/a/..%2foauth/token", Err(Denied::TokenEndpoint)),
            ("TRACE", "https://s.test/a", Err(Denied::Method)),
            ("connect", "http://open.test/", Err(Denied::Method)),
            ("GET", "https://other.test/", Err(Denied::NotGranted)),
            ("GET", "http://s.test/a", Ok(Route::PublicOnly)),
            ("GET", "http://127.0.0.1:8080/v1/x", Ok(Route::Named)),
            ("GET", "http://127.0.0.1:8080/admin", Err(Denied::PrivateAddress)),
            ("GET", "http://169.254.169.254/", Err(Denied::PrivateAddress)),
            ("GET", "http://0x7f.1/", Err(Denied::PrivateAddress)),
            ("GET", "http://[::ffff:10.0.0.1]/", Err(Denied::PrivateAddress)),
        ] {
            assert_eq!(
                route(&hosts, &[&whole, &part], &method.parse().unwrap(), &url.parse().unwrap()),
                outcome,
                "{url}"
            );
        }
    }

    #[test]
    fn a_wildcard_dials_only_public_addresses() {
        let dialled = |addresses: &str| {
            let addresses =
                addresses.split_whitespace().map(|address| address.parse::<IpAddr>().unwrap());
            public_only(addresses, |address| *address).map(|addresses| addresses.len())
        };
        let private = "0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 169.254.169.254 172.31.0.1 192.168.1.1 224.0.0.1 \
                       255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        assert_eq!(dialled(private), Err(Denied::PrivateAddress));
        assert_eq!(
            dialled("93.184.216.34 10.0.0.1 172.32.0.1 2606:4700::1111 64:ff9b::5db8:d822"),
            Ok(4)
        );
    }
}
