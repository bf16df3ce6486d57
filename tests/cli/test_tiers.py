import pytest

from foldline_cli.stack.tiers import destination, warnings
from foldline_core.runtime.settings import Settings

OWN = "http://ann:hunter22@127.0.0.1:8080/v1?key=hush"


def settings_with(**given):
    unset = dict.fromkeys(["OPENAI_BASE_URL", "fast_base_url", "strong_base_url", "fast_api_key", "strong_api_key"])
    return Settings(**unset | {"OPENAI_API_KEY": "sk-hush", "fast_model": "small", "strong_model": "large"} | given)


def test_a_tier_is_told_by_its_server_and_its_keys_variable_with_no_secret():
    settings = settings_with(fast_base_url=OWN, fast_api_key="other")
    assert [destination(settings.tier(name)) for name in ("fast", "strong")] == [
        "small at http://127.0.0.1:8080/v1, with the key in FOLDLINE_FAST_API_KEY",
        "large at https://api.openai.com/v1, with the key in OPENAI_API_KEY",
    ]


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({}, []),
        ({"OPENAI_BASE_URL": OWN}, []),
        ({"fast_base_url": OWN, "strong_model": None}, ["OPENAI_API_KEY is sent to the fast"]),
        ({"fast_base_url": OWN, "fast_api_key": "other"}, ["The strong tier sends turns to OpenAI"]),
        ({"strong_base_url": OWN}, ["OPENAI_API_KEY is sent to the strong"]),
    ],
)
def test_a_key_or_turns_that_may_go_astray_are_warned_of(given, told):
    found = list(warnings(settings_with(**given)))
    assert len(found) == len(told)
    assert all(map(str.startswith, found, told))
