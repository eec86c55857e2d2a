use toolbay_sdk::input::{Answer, Form, Roots, Sample};
use toolbay_sdk::prelude::*;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Person {
    name: String,
}

fn ask_name(context: &AppContext) -> Result<Answer<Person>> {
    context.ask("who", Form::new("Who?"))
}

fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

fn yes() -> Value {
    json!({ "sure": accept(json!({ "confirm": true })) })
}

/// A context in which the user has been asked to confirm.
fn asked_to_confirm() -> AppContext {
    let context = AppContext::for_test();
    assert!(context.confirm("sure", "Delete 3?").unwrap_err().needs_input());
    context
}

#[test]
fn questions_share_a_round_and_answers_last_across_rounds() {
    let handler = |context: &AppContext, round: u32| -> Result<String> {
        let first_round = context.once("round", || Ok(round))?;
        let (who, roots) = (ask_name(context), context.ask("where", Roots));
        let (who, roots) = (who?.accepted()?, roots?);
        let reply = context.ask("poem", Sample::new(&who.name, 50))?;
        Ok(format!("{first_round} {} {} {}", who.name, roots[0].uri, reply.text))
    };

    let context = AppContext::for_test();
    assert!(handler(&context, 1).unwrap_err().needs_input());
    let schema = json!({ "type": "object", "properties": { "name": { "type": "string" } }, "required": ["name"] });
    let questions = json!({
        "who": { "method": "elicitation/create", "params": { "message": "Who?", "requestedSchema": schema } },
        "where": { "method": "roots/list", "params": {} },
    });
    assert_eq!(context.questions(), questions);

    let context =
        context.answer(json!({ "who": accept(json!({ "name": "Ada" })), "where": { "roots": [{ "uri": "file:///a" }] } }));
    assert!(handler(&context, 2).unwrap_err().needs_input());
    let params = json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": "Ada" } }], "maxTokens": 50 });
    assert_eq!(
        context.questions(),
        json!({ "poem": { "method": "sampling/createMessage", "params": params } })
    );

    let context = context.answer(
        json!({ "poem": { "content": { "type": "text", "text": "Roses" }, "model": "m" } }),
    );
    assert_eq!(handler(&context, 3).unwrap(), "1 Ada file:///a Roses");
}

#[test]
fn a_malformed_answer_is_asked_for_again() {
    for malformed in [json!(7), json!({ "action": "accept" }), accept(json!({ "name": 7 }))] {
        let context = AppContext::for_test().answer(json!({ "who": malformed }));
        assert!(ask_name(&context).unwrap_err().needs_input());
        let context = context.answer(json!({ "who": { "action": "decline" } }));
        assert_eq!(ask_name(&context).unwrap(), Answer::Declined);
    }
}

#[test]
fn only_an_accepted_yes_confirms() {
    for (responses, expected) in [
        (yes(), true),
        (json!({ "sure": accept(json!({ "confirm": false })) }), false),
        (json!({ "sure": { "action": "accept" } }), false),
        (json!({ "sure": { "action": "cancel", "content": { "confirm": true } } }), false),
    ] {
        assert_eq!(
            asked_to_confirm().answer(responses).confirm("sure", "Delete 3?").unwrap(),
            expected
        );
    }
}

#[test]
fn a_yes_that_is_not_tied_to_the_question_is_asked_for_again() {
    for (case, context, message) in [
        ("unverified", asked_to_confirm().answer_unverified(yes()), "Delete 3?"),
        (
            "carried on in signed state",
            asked_to_confirm().answer_unverified(yes()).answer(json!({})),
            "Delete 3?",
        ),
        ("never asked for", AppContext::for_test().answer(yes()), "Delete 3?"),
        ("given to another message", asked_to_confirm().answer(yes()), "Delete 300?"),
    ] {
        assert!(context.confirm("sure", message).is_err_and(|error| error.needs_input()), "{case}");
        assert!(context.answer(yes()).confirm("sure", message).unwrap(), "{case}");
    }
}
