from foldline_core.memory.current import CurrentFacts
from tests.digests.results import FLIGHTS, ORDER
from tests.memory import talks
from tests.memory.talks import step


def facts_of(*messages):
    return talks.facts_of(list(messages))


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
        assert ("search_flights(origin=LIS, day=2025-05-03)", "items", "QX405 (05:15, price 265)") in said(facts)


def test_the_cheapest_choice_that_can_be_had_weighs_most():
    offers = [{"id": f"RM-10{i}", "available": i != 4, "price": 90 - i} for i in range(5)]
    ranked = sorted(facts_of(*step("find_rooms", offers)), key=lambda fact: -fact.weight)
    assert (ranked[0].value, ranked[-1].value) == ("RM-103 (price 87)", "RM-104 (not available, price 86)")


def test_an_answer_that_is_one_identifier_keeps_its_question():
    assert said(facts_of(*step("find_user", "ana_71", name_given="Ana"))) == {
        ("find_user(name_given=Ana)", "result", "ana_71")
    }


def test_no_secret_becomes_a_fact():
    answer = {"user_id": "ana_71", "session_token": "abcd1234efgh5678", "plan": "gold"}
    facts = facts_of(*step("log_in", answer, login="ana_71", password="hunter_22"))
    assert ("ana_71", "plan", "gold") in said(facts)
    assert "hunter" not in repr(facts)
    assert "abcd1234" not in repr(facts)
