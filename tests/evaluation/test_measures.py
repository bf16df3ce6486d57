"""The parts of `foldline eval` that need no server."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldline_cli.errors import CommandError
from foldline_cli.evaluation import measures
from foldline_cli.evaluation.actions import action_of, recorded, steps_for
from foldline_cli.evaluation.agent import tools_of
from foldline_cli.evaluation.baselines import MASK, Baselines
from foldline_cli.evaluation.cases import GoldAction, read_cases, text_of
from foldline_cli.files.json_files import JsonFile
from foldline_core.language.tokens import counter
from foldline_core.messages.pairing import pair
from foldline_core.messages.view import user_text
from tests.talk import assistant, calls, chat, result, rows, system, tool_steps, user


def read(text):
    return read_cases(JsonFile(io.BytesIO(text.encode()), "talks"), None, None)


def case_of(messages, **fields):
    (case,) = read(json.dumps({"messages": messages, **fields}))
    return case


def test_a_list_of_conversations_reads_as_json_lines_do():
    talks = [{"messages": chat(2)}, {"messages": chat(1), "qa": None}]
    for text in (json.dumps(talks, indent=2), "\r\n\r\n".join(map(json.dumps, talks))):
        assert [len(case.turns) for case in read(text)] == [4, 2]


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"qa": [{"question": "Why?", "evidence": [2]}]}, r"qa\[0\].evidence: there is no message 2. They are 0 to 1"),
        ({"qa": [{"answer": "No"}]}, r"missing required field `question` - at `qa\[0\]`"),
        ({"actions": [{"name": "pay", "index": -1}]}, r"actions\[0\].index: there is no message -1"),
        ({"actions": [{"name": "pay", "arguments": "[1]"}]}, r"actions\[0\].arguments is no JSON object"),
        ({"messages": [{"role": "narrator"}]}, r"messages\[0\].role must be"),
    ],
)
def test_a_fault_is_named_with_its_line(fields, told):
    with pytest.raises(CommandError, match=f"talks, line 3: .*{told}"):
        read(f"{json.dumps({'messages': chat(1)})}\n\n{json.dumps({'messages': chat(1), **fields})}")


def test_a_gold_actions_arguments_may_be_json_text():
    case = case_of(chat(1), actions=[{"name": "pay", "arguments": given} for given in ('{"a": 1}', {"a": 1}, None)])
    assert [action.arguments for action in case.actions] == [{"a": 1}, {"a": 1}, {}]


def test_a_pin_is_set_where_it_is_said_or_else_goes_into_the_prompt():
    case = case_of([system("Be brief."), user("Hi."), user("No nuts, please.")], pins=["No nuts", "Vegan."])
    assert [pin.after for pin in case.pins] == [3, 0]
    assert [message.text for message in case.prompt] == ["Be brief.", "Vegan."]


@settings(max_examples=25)
@given(st.integers(150, 1500), st.integers(0, 12), st.sampled_from(["window", "masking"]))
def test_a_baseline_fits_and_splits_no_group(room, step, method):
    case = case_of([system("Be brief."), *chat(4), *tool_steps(5, size=20), *chat(4, seed=1)])
    baselines = Baselines(case, counter())
    context = getattr(baselines, method)(case.steps[step].start, room)
    assert baselines.tokens(context) <= room
    assert context[0].text == "Be brief."
    assert pair(context, closed=True).messages == context
    assert text_of(context[-1])[:20] == text_of(case.turns[case.steps[step].start - 1].message)[:20]


def test_masking_keeps_the_talk_that_a_window_loses():
    case = case_of([user("Audit the orders."), user("Skip the open ones."), *tool_steps(4, size=20)])
    baselines, end = Baselines(case, counter()), len(case.turns)
    window, masked = ([text_of(m) for m in method(end, 1100)] for method in (baselines.window, baselines.masking))
    assert window == ["Audit the orders.", 'lookup {"page": 2}', rows(20, 2), 'lookup {"page": 3}', rows(20, 3)]
    assert masked[1] == "Skip the open ones."
    assert masked[3::2] == [MASK, MASK, rows(20, 2), rows(20, 3)]


def needed(messages):
    case = case_of(messages)
    step = case.steps[-1]
    history = Baselines(case, counter()).full(step.start)
    return sorted(measures.needed_identifiers(recorded(case, step), history, case.prompt))


def test_only_identifiers_that_came_from_the_history_are_needed():
    call = calls("c", orders=[{"id": "ORD-17"}, {"id": "NEW-99"}], shop="EU_WEST", zip=10115, why="damaged")
    assert needed([system("Shop EU_WEST."), user("ORD-17 for 10115 came damaged."), call]) == ["10115", "ORD-17"]


def test_a_code_block_is_a_call_only_where_its_output_comes_back():
    command = assistant("Looking.\n```bash\ncat src/app.py\n```")
    assert needed([user("Fix src/app.py."), command, user("<returncode>0</returncode>\n<output>\nx\n</output>")]) == [
        "src/app.py"
    ]
    assert needed([user("Fix src/app.py."), command, user("Thanks.")]) == []


def test_evidence_counts_whole_sentences_in_any_layout():
    def share(served, of="We fly on Monday. We are back Friday."):
        return measures.evidence_share(user_text(of), measures.wording([user_text(served)]))

    assert share("[4] Mina: we fly\non Monday; we are back Friday") == 1
    assert share("We fly on Monday.") == pytest.approx(0.5, abs=0.05)
    assert share("Monday we fly, on Friday we are back.") == 0
    assert share("答：人均消费是460元", of="人均消费是460元。") == 1


def test_the_cache_ends_at_the_first_change():
    a, b, c = map(user_text, "abc")
    assert measures.shared_prefix([a, b, c], [a, c, c, b]) == [a]


def test_actions_are_alike_whatever_the_order_of_calls_and_keys():
    case = case_of(chat(1))
    one = action_of(case, "On it.", [("pay", '{"a": 1, "b": 2}'), ("mail", "")])
    assert one.is_like(action_of(case, "", [("mail", "{}"), ("pay", '{"b":2,"a":1}')]))
    assert not one.is_like(action_of(case, "On it.", [("pay", '{"a": 1, "b": 3}'), ("mail", "")]))
    assert not one.is_like(action_of(case, "On it.", []))
    assert not action_of(case, "Your ferry is booked.", []).is_like(action_of(case, "Which day suits you?", []))


def test_a_gold_action_is_tried_where_the_recorded_agent_used_its_tool():
    case = case_of([user("Pay."), *(m for id in "ab" for m in (calls(id, name="pay", order=id), result(id, "ok")))])
    golds = (GoldAction("pay", {"order": "b"}), GoldAction("pay", {"order": "z"}), GoldAction("mail"))
    assert [[step.start for step in steps_for(case, gold)] for gold in golds] == [[3], [1, 3], []]


def test_tools_come_from_any_format_or_from_the_calls():
    schema = {"type": "object", "properties": {"order": {"type": "string"}}}
    pay = {"name": "pay", "description": "Pays.", "parameters": schema}
    anthropic = {"name": "pay", "description": "Pays.", "input_schema": schema}
    for tool in ({"type": "function", "function": pay}, {"type": "function", **pay}, anthropic):
        assert tools_of(case_of(chat(1), tools=[tool])) == [{"type": "function", "function": pay}]
    (inferred,) = tools_of(case_of([user("Pay."), calls("a", name="pay", order="a")]))
    assert inferred["function"] == {"name": "pay", "parameters": schema}
