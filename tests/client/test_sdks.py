"""Tool loops with the providers' SDKs, whose own objects go into the history."""

import json

import anthropic
import openai

from foldline import Foldline
from tests.client.agent_model import order_record
from tests.client.talk import BUDGET, ORDERS, assert_folded, system, user

REQUEST = user(f"Check orders 1-{ORDERS}")


def test_chat_completions(foldline, client, model, id):
    sdk, session = openai.OpenAI(base_url=model.url, api_key="fake"), client.session(id)
    history = [system("Be brief."), REQUEST]
    while True:
        context = session.step(history, budget=BUDGET)
        message = sdk.chat.completions.create(model="m", messages=context.messages).choices[0].message
        history.append(message)
        if not message.tool_calls:
            break
        call = message.tool_calls[0]
        record = order_record(json.loads(call.function.arguments)["order"])
        history.append({"role": "tool", "tool_call_id": call.id, "content": record})
    assert_folded(model, session)

    saved = [message if isinstance(message, dict) else message.model_dump() for message in history]
    with Foldline(foldline.url, "") as later:
        assert later.session(id).sync(saved, rewind=False).last_seq == len(history)


def test_responses(client, model, id):
    sdk, session = openai.OpenAI(base_url=model.url, api_key="fake"), client.session(id, format="responses")
    history = [REQUEST]
    while True:
        response = sdk.responses.create(model="m", input=session.step(history, budget=BUDGET).messages)
        history += response.output
        if (call := response.output[-1]).type != "function_call":
            break
        record = order_record(json.loads(call.arguments)["order"])
        history.append({"type": "function_call_output", "call_id": call.call_id, "output": record})
    assert_folded(model, session)


def test_anthropic(client, model, id):
    sdk, session = anthropic.Anthropic(base_url=model.root, api_key="fake"), client.session(id, format="anthropic")
    history = [REQUEST]
    while True:
        context = session.step(history, system="Be brief.", budget=BUDGET)
        message = sdk.messages.create(model="m", max_tokens=100, system=context.system, messages=context.messages)
        history.append(message if len(history) % 4 == 1 else {"role": "assistant", "content": message.content})
        if (call := message.content[0]).type != "tool_use":
            break
        result = {"type": "tool_result", "tool_use_id": call.id, "content": order_record(call.input["order"])}
        history.append(user([result]))
    assert_folded(model, session)
    assert "Be brief." in model.seen[-1].text
    assert set(session.turns(2, 2)[0].message) == {"role", "content"}
