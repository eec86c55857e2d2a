//! `get_tool_help`.

use crate::harness::*;

#[test]
fn help_has_the_definition_and_what_the_author_added() {
    for mut client in Bay::new().with("text").with("echo").both() {
        let help = client.ok("get_tool_help", json!({"tool_name": "hash_text"}));
        let definition = client.definition("hash_text");
        assert_eq!(
            help["basic_info"],
            json!({"name": "hash_text", "description": definition["description"], "input_schema": definition["inputSchema"]})
        );
        assert_eq!(help["has_extended_info"], true);
        assert!(
            help["extended_info"]["examples"][0]["arguments"].is_object()
                && help["extended_info"]["when_to_use"].is_string()
        );

        let brief = client
            .ok("get_tool_help", json!({"tool_name": "hash_text", "include_examples": false}));
        assert!(
            brief["extended_info"]["examples"].is_null()
                && brief["extended_info"]["when_to_use"].is_string()
        );

        let none = client.ok("get_tool_help", json!({"tool_name": "echo"}));
        assert_eq!(
            (&none["has_extended_info"], none.get("extended_info")),
            (&json!(false), Some(&Value::Null))
        );
        assert_has(&none["message"], &["`echo`"]);
        assert_has(
            client.fails("get_tool_help", json!({"tool_name": "ecoh"}), "not_found"),
            &["Did you mean `echo`?", "`hash_text`"],
        );
        assert_has(client.fails("get_tool_help", json!({}), "invalid_params"), &["`tool_name`"]);
    }
}

#[test]
fn the_enum_follows_the_catalog() {
    let bay = crate::catalog::shop("toolsets = [\"stock\"]\ndisabled = [\"orders:*\"]");
    for mut client in bay.both().collect::<Vec<_>>() {
        let mut names = || {
            client.definition("get_tool_help")["inputSchema"]["properties"]["tool_name"]["enum"]
                .take()
        };
        bay.write("toolbay.toml", "[tools]\ntoolsets = [\"stock\"]\ndisabled = [\"orders:*\"]");
        eventually("it was narrow", || {
            names() == json!(["count_stock", "set_stock", "get_tool_help", "get_server_info"])
        });
        bay.write("toolbay.toml", "[tools]\ntoolsets = [\"stock\"]");
        eventually("it named a tool outside the hand", || {
            names().as_array().unwrap().contains(&json!("add_order"))
        });
    }
}

#[test]
fn help_is_bounded() {
    // The fixture has little room, but each of these numbers is written out as twelve digits.
    let patterns = vec!["1e9"; 1500].join(",");
    let help = format!(
        r#"{{"when_to_use": "Now.", "examples": [{}]}}"#,
        vec![format!(r#"{{"description": "d", "arguments": [{patterns}]}}"#); 2].join(",")
    );
    let mut client =
        Bay::new().with_bare("a", json!({"tools": [{"name": "t", "help": help}]})).keep(Bay::serve);
    let answer = client.ok("get_tool_help", json!({"tool_name": "t"}));
    assert!(answer.to_string().len() < 25 << 10);
    assert_eq!(
        (
            &answer["extended_info"]["when_to_use"],
            answer["extended_info"]["examples"].as_array().unwrap().len()
        ),
        (&json!("Now."), 1)
    );
    assert_has(&answer["message"], &["left out"]);
}
