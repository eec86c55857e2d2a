//! One entry of `hosts`: the URLs that a plugin may request.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::{Host, Url};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostRule {
    /// As it was written.
    text: String,
    scheme: String,
    host: HostPattern,
    /// `None` for any port.
    port: Option<u16>,
    /// Without a closing slash.
    path: String,
}

#[derive(Debug, Clone, PartialEq)]
enum HostPattern {
    Named(Host),
    /// The suffix, with its leading dot.
    Subdomains(String),
    Any,
}

/// How a rule matched a URL's host. Only a named host may be a private one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostMatch {
    Wildcard,
    Named,
}

impl HostRule {
    /// The rule for everything under `url`.
    pub fn under(url: &Url) -> Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "only http and https are supported");
        let plain = url.username().is_empty() && url.password().is_none() && url.query().is_none();
        ensure!(
            plain && url.fragment().is_none(),
            "leave out the user, password, query and fragment"
        );
        Ok(Self {
            text: url.to_string(),
            scheme: url.scheme().into(),
            host: HostPattern::Named(host_of(url).context("it has no host")?),
            port: url.port_or_known_default(),
            path: url.path().trim_end_matches('/').into(),
        })
    }

    pub fn matches(&self, url: &Url) -> Option<HostMatch> {
        let matched = match (&self.host, host_of(url)?) {
            (HostPattern::Named(named), host) if *named == host => HostMatch::Named,
            (HostPattern::Subdomains(suffix), Host::Domain(name)) if name.ends_with(suffix) => {
                HostMatch::Wildcard
            }
            (HostPattern::Any, _) => HostMatch::Wildcard,
            _ => return None,
        };
        let port_fits = self.port.is_none_or(|port| url.port_or_known_default() == Some(port));
        (url.scheme() == self.scheme && port_fits && self.holds_path(url.path())).then_some(matched)
    }

    /// Whether everything that `other` allows, this rule allows too.
    pub fn covers(&self, other: &Self) -> bool {
        let host_fits = match (&self.host, &other.host) {
            (HostPattern::Any, _) => true,
            (
                HostPattern::Subdomains(suffix),
                HostPattern::Subdomains(name) | HostPattern::Named(Host::Domain(name)),
            ) => name.ends_with(suffix),
            (mine, theirs) => mine == theirs,
        };
        let port_fits = self.port.is_none() || self.port == other.port;
        self.scheme == other.scheme && host_fits && port_fits && self.holds_path(&other.path)
    }

    /// A longer prefix is a more specific rule.
    pub fn specificity(&self) -> usize {
        self.path.len()
    }

    fn holds_path(&self, path: &str) -> bool {
        let Some(rest) = path.strip_prefix(&self.path) else { return false };
        let climbs = || plain_segments(rest).is_none();
        self.path.is_empty() || (rest.is_empty() || rest.starts_with('/')) && !climbs()
    }
}

/// The segments of `path` as the most lenient server would read them: decoded however often,
/// split at either slash, in lower case, without `;parameters`. `None` if any of them is `..`.
pub fn plain_segments(path: &str) -> Option<Vec<String>> {
    let decoded = (0..4).fold(path.to_owned(), |path, _| {
        percent_decode_str(&path).decode_utf8_lossy().into_owned()
    });
    (decoded.split(['/', '\\']))
        .map(|segment| segment.split([';', '\0']).next().unwrap_or_default().trim())
        .filter(|segment| !matches!(*segment, "" | "."))
        .map(|segment| (segment != "..").then(|| segment.to_lowercase()))
        .collect()
}

fn host_of(url: &Url) -> Option<Host> {
    Some(match url.host()? {
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.').into()),
        address => address.to_owned(),
    })
}

impl FromStr for HostRule {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (scheme, rest) = text.trim().split_once("://").unwrap_or(("https", text.trim()));
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            let named_port = authority.strip_suffix(":*").unwrap_or(authority);
            // `*` is no host to the URL parser, so a label stands in for it.
            let wild = named_port.strip_prefix('*');
            let host = wild.map_or(named_port.into(), |rest| format!("any{rest}"));
            ensure!(
                !host.contains('*') && !path.contains('*'),
                "`*` stands only for subdomains, a host or a port"
            );
            let mut rule = Self::under(&Url::parse(&format!("{scheme}://{host}/{path}"))?)?;
            if let (Some(_), HostPattern::Named(Host::Domain(name))) = (wild, &rule.host) {
                rule.host = match name.strip_prefix("any").unwrap_or(name) {
                    "" => HostPattern::Any,
                    suffix if suffix.starts_with('.') => HostPattern::Subdomains(suffix.into()),
                    _ => anyhow::bail!("a dot must follow `*`"),
                };
            }
            let port = rule.port.filter(|_| named_port == authority);
            Ok(Self { text: text.trim().into(), port, ..rule })
        };
        parse().map_err(|error: anyhow::Error| {
            anyhow::anyhow!(
                r#"not a host rule ({error}); write it like "https://*.example.com:8443/v1/""#
            )
        })
    }
}

impl TryFrom<String> for HostRule {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::HostMatch::{Named, Wildcard};
    use super::*;

    fn matches(rule: &str, url: &str) -> Option<HostMatch> {
        rule.parse::<HostRule>().unwrap().matches(&url.parse().unwrap())
    }

    #[test]
    fn matches_after_normalising() {
        for (rule, url, outcome) in [
            ("https://api.example.com", "https://API.example.com.:443/x?y", Some(Named)),
            ("API.example.com", "https://api.example.com/", Some(Named)),
            ("api.example.com", "http://api.example.com/", None),
            ("https://api.example.com", "https://api.example.com:8443/", None),
            ("https://api.example.com:*", "https://api.example.com:8443/", Some(Named)),
            ("https://api.example.com", "https://api.example.com.evil.test/", None),
            ("https://*.example.com", "https://a.b.example.com/", Some(Wildcard)),
            ("https://*.example.com", "https://example.com/", None),
            ("https://*.example.com", "https://badexample.com/", None),
            ("https://*", "https://anything.test/", Some(Wildcard)),
            ("http://*:8080", "http://anything.test:8080/", Some(Wildcard)),
            ("http://127.0.0.1:8080", "http://2130706433:8080/", Some(Named)),
            ("https://h/v1/", "https://h/v1", Some(Named)),
            ("https://h/v1", "https://h/v1/a%2Fb", Some(Named)),
            ("https://h/v1", "https://h/v10", None),
            ("https://h/v1/", "https://h/v1/../admin", None),
            ("https://h/v1/", "https://h/v1/%2e%2E/admin", None),
            ("https://h/v1/", "https://h/v1/..%2fadmin", None),
            ("https://h/v1/", "https://h/v1/%252e%252e%255cadmin", None),
            ("https://h/v1/", "https://h/v1/..;x/admin", None),
        ] {
            assert_eq!(matches(rule, url), outcome, "{rule} and {url}");
        }
    }

    #[test]
    fn refuses_what_it_would_misread() {
        for rule in [
            "ftp://h",
            "https://a.*.com",
            "https://*example.com",
            "https://h/v1/*",
            "https://me:pw@h",
            "",
        ] {
            assert!(rule.parse::<HostRule>().is_err(), "{rule}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_allowed_path_never_climbs_out(tail in "(/|\\.\\.|\\.|a|%2e|%2f|%5c|%25|;){0,8}") {
            let url: Url = format!("https://h/v1/{tail}").parse().unwrap();
            if matches("https://h/v1/", url.as_str()).is_some() {
                let decoded = url.join(&percent_decode_str(url.path()).decode_utf8_lossy()).unwrap();
                prop_assert!(decoded.path().starts_with("/v1"), "{url}");
            }
        }
    }
}
