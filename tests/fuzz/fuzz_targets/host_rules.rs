//! No URL that a rule allows leads, even once decoded, to another host or out of its path.

#![no_main]

use percent_encoding::percent_decode_str;
use toolbay_fuzz::host_rule::HostRule;
use url::Url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(rule) = text.parse::<HostRule>() {
        assert!(rule.to_string().parse::<HostRule>().is_ok_and(|again| again == rule));
    }
    let rule: HostRule = "https://*.example.com/v1/".parse().unwrap();
    for start in ["", "https://", "https://a.example.com/v1/"] {
        let Ok(url) = Url::parse(&format!("{start}{text}")) else { continue };
        if rule.matches(&url).is_some() {
            assert!(url.host_str().unwrap().trim_end_matches('.').ends_with(".example.com"));
            assert_eq!((url.scheme(), url.port()), ("https", None));
            let decoded = percent_decode_str(url.path()).decode_utf8_lossy();
            assert!(decoded.starts_with("/v1") && !decoded.split(['/', '\\']).any(|it| it == ".."));
        }
    }
});
