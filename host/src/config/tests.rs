use std::path::Path;
use std::time::Duration;

use super::*;

fn load(text: &str, env: &[(&str, &str)]) -> Result<Config, String> {
    let env =
        |name: &str| env.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
    Config::resolve(text, Path::new("/etc/bay/toolbay.toml"), env)
        .map_err(|error| format!("{error:#}"))
}

#[test]
fn errors_name_the_place_and_the_fix() {
    for (text, parts) in [
        (
            "\n[limits]\ntimout = \"1s\"",
            &["line 3", "unknown key `timout`", "Did you mean `timeout`?"][..],
        ),
        (
            "[plugins.a]\nlimits = { total_memory = \"1GiB\" }",
            &["line 2", "unknown key `total_memory`"],
        ),
        ("[limits]\nmemory = 256", &["`memory` must be between", "256 B"]),
        ("[limits]\ncaller_rate = \"fast\"", &["line 2", "100/s"]),
        (
            "[plugins.a]\nconnections = [\"vyia\"]\n[connections.viya]\nurl = \"https://v\"",
            &["Did you mean `viya`?"],
        ),
        ("[plugins.a-b]\n[plugins.a_b]", &["configured twice"]),
        ("[plugins.a]\ndirs = { data = \"/data\" }", &["not a guest path"]),
        ("[tools]\ndisabled = [\"delete_*\"]", &["`delete_*` is not a rule"]),
        ("[tools]\ngroups = { All = [] }", &["reserved"]),
        ("brand = \"a b\"", &["clients would reject"]),
        (
            "[http]\noauth = { issuer = \"http://login.test\", audience = \"x\" }",
            &["must use https"],
        ),
    ] {
        let error = load(text, &[]).unwrap_err();
        assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn errors_never_quote_a_secret() {
    for text in [
        "[connections.a]\nurl = \"https://a\"\nauth = \"hunter2\"",
        "[connections.a]\nurl = \"https://a\"\nauth = { type = \"token\", token = hunter2 }",
        "[connections.a]\nurl = \"https://me:hunter2@a\"",
        "[http]\ntokens = [\"hunter2\"]",
    ] {
        let error = load(text, &[]).unwrap_err();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_plugin_overrides_only_the_limits_it_names() {
    let config =
        load("[limits]\nmemory = \"64MiB\"\n[plugins.a-b]\nlimits = { timeout = \"2m\" }", &[])
            .unwrap();
    let limits = config.limits_for(&PluginId::new("a_b"));
    assert_eq!((limits.timeout, limits.memory.as_u64()), (Duration::from_secs(120), 64 << 20));
}

#[test]
fn line_ends_change_no_value() {
    let config = load("[plugins.a.settings]\r\ntext = '''one\r\ntwo'''\r\n", &[]).unwrap();
    assert_eq!(config.plugins[&PluginId::new("a")].settings["text"], "one\ntwo");
}

#[test]
fn paths_start_at_the_file() {
    let config = load(
        "[plugins.a]\ndirs = { \"/in\" = \"../calls\" }\nenv = { K = { file = \"key\" } }",
        &[],
    )
    .unwrap();
    assert_eq!(&*config.plugins[&PluginId::new("a")].dirs["/in"], Path::new("/etc/bay/../calls"));
    assert_eq!(config.secret_files(), [Path::new("/etc/bay/key")]);
}

#[test]
fn the_environment_beats_the_file() {
    let text = "brand = \"file\"\n[tools]\ndisabled = [\"a\"]\nallowlist = [\"a\"]";
    let env =
        [("TOOLBAY_BRAND", "env"), ("DISABLED_TOOLS", " B , ,c"), ("TOOLBAY_ALLOWLIST", "x:*")];
    let config = load(text, &env).unwrap();
    let texts = |rules: &[Rule]| rules.iter().map(|rule| rule.text.clone()).collect::<Vec<_>>();
    assert_eq!(config.brand.as_deref(), Some("env"));
    assert_eq!(texts(&config.tools.disabled), ["a", "B", "c"]);
    assert_eq!(texts(&config.tools.allowlist.unwrap()), ["x:*"]);
    assert!(load("", &[("TOOLBAY_ALLOWLIST", " ")]).unwrap_err().contains("every tool or none"));
}
