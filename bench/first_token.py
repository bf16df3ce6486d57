"""Measure the time to a local model's first token, with the full history and with a running Foldline's context."""

import argparse
import time
import uuid
from statistics import mean, median

from openai import OpenAI

from bench import coding
from foldline import Foldline

RESULT_CHARS = 1_000


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.first_token", description=__doc__)
    parser.add_argument("url", help="of an OpenAI-compatible server whose prompt cache is on")
    parser.add_argument("--model", default="local")
    parser.add_argument("--history", type=int, default=5_500, help="the tokens that the history grows to")
    parser.add_argument("--budget", type=int, default=2_000)
    options = parser.parse_args()
    model, session = OpenAI(base_url=options.url, api_key="none"), Foldline().session(f"bench-{uuid.uuid4().hex}")
    history = coding.take(map(_as_plain_chat, coding.steps()), options.history)
    steps = [history[:end] for end, turn in enumerate(history, 1) if turn["role"] == "user"]

    for name, prepare in {
        "Full history": list,
        "Foldline": lambda turns: session.step(turns, budget=options.budget).messages,
    }.items():
        times = []
        for turns in steps:
            started = time.perf_counter()
            model.chat.completions.create(model=options.model, messages=prepare(turns), max_tokens=1)
            times.append(time.perf_counter() - started)
        late = times[len(times) // 2 :]
        print(
            f"{name}, last {len(late)} steps: median {median(late):.1f} s, mean {mean(late):.1f}, worst {max(late):.1f}"
        )
    session.delete()


def _as_plain_chat(step: coding.Turns) -> coding.Turns:
    """Write calls and results as text, and cut the results, since a small model has no tools and a small window."""
    if not (calls := step[0].get("tool_calls")):
        return step
    output = f"Observation:\n{step[1]['content'][:RESULT_CHARS]}"
    return [{"role": "assistant", "content": calls[0]["function"]["arguments"]}, {"role": "user", "content": output}]


if __name__ == "__main__":
    main()
