//! What `get_tool_help` says about each tool.

use toolbay_sdk::prelude::*;

/// What holds for every tool.
fn connected() -> Help {
    Help::new()
        .troubleshoot(
            "The error is denied.",
            "The operator has not given this plugin the connection `viya`.",
        )
        .troubleshoot(
            "The error is unauthorized.",
            "The connection's sign-in has expired, or lacks access. Tell the user.",
        )
}

/// What holds for the tools that list.
fn listing() -> Help {
    connected()
        .pattern("While the result has `next_start`, call again with it as `start`, and the same `name`.")
        .parameter("name", "Plain text, not a pattern: `*` and quotes match only themselves.")
}

pub fn list_mas_modules() -> Help {
    listing()
        .when_to_use("To learn which models and decisions can be scored, or to find the id of one.")
        .when_not_to_use("To find models in SAS Model Manager that have not been published to MAS.")
        .example("List the modules", json!({}), "Up to 50 modules, each with its `id`")
        .example(
            "Find one by name",
            json!({ "name": "loan" }),
            "The modules with `loan` in their name",
        )
}

pub fn describe_mas_module() -> Help {
    connected()
        .when_to_use("Before scoring, to learn which values to ask the user for.")
        .when_not_to_use("To read a module's source code or its fit statistics.")
        .example(
            "See what a model takes",
            json!({ "module": "loan_default" }),
            "Its steps, with inputs and outputs",
        )
        .pattern("Describe a module once, then call score_mas_module for each record.")
        .parameter("module", "The `id`, which can differ from the `name`.")
        .troubleshoot(
            "The error is not_found.",
            "Call list_mas_modules, and copy the module's `id`.",
        )
}

pub fn score_mas_module() -> Help {
    connected()
        .when_to_use("To get a prediction or a decision for one record, or to see how a value changes it.")
        .when_not_to_use("To score a whole table: use run_sas_program.")
        .example(
            "Score an applicant whose income is unknown",
            json!({ "module": "loan_default", "inputs": { "amount": 12000, "income": null } }),
            "The step that ran, and its `outputs` by name",
        )
        .pattern("Call list_mas_modules for the id, describe_mas_module for the inputs, and then score.")
        .parameter("inputs", "Names match in any letter case. Give an array as a list, and a binary value in base64.")
        .parameter("step", "A published model has `score`, and a published decision has `execute`.")
        .troubleshoot("The error is invalid_params.", "Its details list the steps, or the missing and unknown inputs.")
        .troubleshoot("Viya can't assign a value.", "Its type is wrong. Send a number as a number, without quotes.")
}

pub fn list_caslibs() -> Help {
    listing()
        .when_to_use("To learn where data is kept in CAS, before writing a program that reads it.")
        .when_not_to_use("To list tables, or librefs such as SASHELP: use run_sas_program.")
        .example("List the caslibs", json!({}), "Up to 50 caslibs, each with its type and path")
        .troubleshoot(
            "The error is not_found.",
            "The plugin's setting `cas` names no server. Tell the user.",
        )
        .troubleshoot(
            "A caslib is absent.",
            "Viya lists only those that the connection's user may see.",
        )
}

pub fn run_sas_program() -> Help {
    connected()
        .when_to_use("To query, summarise or change data with DATA steps and procedures.")
        .when_not_to_use("To score one record, which score_mas_module does sooner, or to get a graph.")
        .example(
            "Summarise a table",
            json!({ "code": "proc means data=sashelp.class;\nrun;", "confirm": true }),
            "The statistics in `listing`, and SAS's notes in `log`",
        )
        .pattern("Each call has a new session. Put all the steps that share WORK tables or macros in one program.")
        .parameter("code", "It runs with the connection's rights, and can change or delete whatever they allow.")
        .parameter("confirm", "Unless it is true, the call fails with confirmation_required and runs nothing.")
        .parameter("max_lines", "To see the rest would take another run, so print only what you need.")
        .troubleshoot("The error is sas_error.", "Its details have the log. Correct the first of `problems`.")
        .troubleshoot("The error is timeout.", "The job was stopped part of the way. Check its data, then do less at a time.")
        .troubleshoot("The listing is empty.", "Start the program with `ods listing;`.")
}
