import json

from foldline_core.intake import accept
from foldline_core.memory.current import CurrentFacts
from foldline_core.turns import Turn
from foldline_worker.tool_facts import tool_facts
from tests.digests.results import CODE, FLIGHTS, ORDER, TRACEBACK
from tests.talk import assistant, calls, result, user


def facts_of(*messages):
    posted = accept(messages, "openai")
    return tool_facts([Turn(seq, turn.kind, turn.message, 0) for seq, turn in enumerate(posted, 1)])


def step(tool, answer, **arguments):
    return calls("c", name=tool, **arguments), result("c", answer if isinstance(answer, str) else json.dumps(answer))


def said(facts):
    return {(fact.owner, fact.label, fact.value) for fact in facts}


def test_an_objects_values_have_their_labels_and_their_owner():
    facts = facts_of(*step("get_order", ORDER, order_id="ORD-77120"))
    assert said(facts) == {
        ("ORD-77120", "status", "shipped"),
        ("ORD-77120", "items", "KT-2041 (Kettle), TS-8830 (Toaster)"),
        ("ORD-77120", "items.price", "39.9, 54.5"),
        ("ORD-77120", "payments", "card_4410"),
        ("ORD-77120", "payments.amount", "94.4"),
    }
    assert {(fact.owner_kind, fact.seq) for fact in facts} == {("order", 2)}


def test_an_amount_that_only_some_items_have_names_its_item():
    methods = [{"payment_id": "card_7731", "brand": "visa"}, {"payment_id": "voucher_2204", "balance_eur": 60}]
    facts = facts_of(*step("get_customer", {"customer_id": "LT-48213", "payment_methods": methods}))
    assert ("LT-48213", "payment_methods.balance_eur", "60 (voucher_2204)") in said(facts)


def test_what_an_object_consists_of_outweighs_the_records_about_it():
    weights = {fact.label: fact.weight for fact in facts_of(*step("get_order", ORDER))}
    assert weights["items"] / 2 > weights["payments"] > weights["payments.amount"]


def test_a_changed_object_supersedes_the_old_one():
    changed = ORDER | {"status": "returned", "items": ORDER["items"][:1]}
    current = CurrentFacts()
    for fact in facts_of(*step("get_order", ORDER), *step("return_item", changed)):
        current.add(fact)
    values = {fact.label: fact.value for fact in current.facts()}
    assert (values["status"], values["items"], values["items.price"]) == ("returned", "KT-2041 (Kettle)", "39.9")


def test_choices_belong_to_the_search_that_found_them_even_if_there_is_one():
    for found in (FLIGHTS, FLIGHTS[:1]):
        facts = facts_of(*step("search_flights", found, origin="LIS", day="2025-05-03"))
        assert ("search_flights(LIS, 2025-05-03)", "items", "QX405 (05:15, price 265)") in said(facts)


def test_the_cheapest_choice_that_can_be_had_weighs_most():
    offers = [{"id": f"RM-10{i}", "available": i != 4, "price": 90 - i} for i in range(5)]
    ranked = sorted(facts_of(*step("find_rooms", offers)), key=lambda fact: -fact.weight)
    assert (ranked[0].value, ranked[-1].value) == ("RM-103 (price 87)", "RM-104 (not available, price 86)")


def test_a_failed_call_leaves_what_a_second_attempt_needs():
    facts = facts_of(*step("book", "Error: sold out", guest_id="ana_71", day="2025-05-03", plan="half_board"))
    assert said(facts) >= {
        ("book", "guest_id", "ana_71"),
        ("book", "day", "2025-05-03"),
        ("book", "plan", "half_board"),
    }


def test_an_identifier_in_plain_text_keeps_the_words_before_it():
    facts = facts_of(*step("book", "Thank you.\nBooking reference: QX7T2B\nTotal: $310.00", city="Osaka"))
    assert said(facts) == {("book(Osaka)", "Booking reference", "QX7T2B"), ("book(Osaka)", "Total", "$310.00")}


def test_an_answer_that_is_one_identifier_keeps_its_question():
    assert said(facts_of(*step("find_user", "ana_71", name_given="Ana"))) == {("find_user(Ana)", "result", "ana_71")}


def test_files_commands_definitions_and_errors_of_a_coding_agent():
    facts = facts_of(
        *step("editor", CODE, command="view", path="src/cart.py"),
        assistant("Trying it.\n```bash\nsed -i 's/a/b/' src/tax.py && python -m shop --dry-run\n```"),
        user(f"<returncode>1</returncode>\n<output>\n{TRACEBACK}\n</output>"),
    )
    assert said(facts) >= {
        ("", "paths opened", "src/cart.py"),
        ("src/cart.py", "defines", "shipping_fee"),
        ("", "files edited", "src/tax.py"),
        ("", "commands run", "python -m shop --dry-run"),
        ("", "last error seen", "KeyError: 'PT'"),
        ("", "files in errors", "/srv/shop/tax.py"),
    }


def test_a_command_that_was_only_shown_to_a_person_was_not_run():
    assert facts_of(assistant("You could try:\n```bash\nmake clean\n```"), user("No, thanks.")) == []


def test_no_secret_becomes_a_fact():
    answer = {"user_id": "ana_71", "session_token": "abcd1234efgh5678", "plan": "gold"}
    facts = facts_of(*step("log_in", answer, login="ana_71", password="hunter_22"))
    assert ("ana_71", "plan", "gold") in said(facts)
    assert "hunter" not in repr(facts)
    assert "abcd1234" not in repr(facts)
