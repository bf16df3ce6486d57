import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldline_core.language.secrets import mask, scrub

# Joined here, so that no scanner takes this file for a leak.
BODY = "Zx81Qw7Lk2Mn4Bv6Cd9Ef3Gh5Jp0RsTuVy12"
KEYS = [
    *(prefix + BODY for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-")),
    *(prefix + BODY for prefix in ("xoxb-1234-", "AIza", "hf_", "npm_", f"SG.{BODY}.", f"eyJ{BODY}.eyJ{BODY}.")),
    "AKIA" + BODY[:16].upper(),
    "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", BODY, BODY, "-----END RSA PRIVATE" + " KEY-----"]),
]
PLACES = [
    "password: {}",
    "Password\t=\t{}",
    "DB_PASSWORD={}",
    "pwd={}",
    '{{"api_key": "{}"}}',
    "X-Api-Key: {}",
    "client_secret={}&page=2",
    "VENDOR_KEY={}",
    "postgres://ana:{}@db/shop",
    "Authorization: Bearer {}",
    "Authorization: Basic {}",
    "curl -u ana:{} host",
    "mysql -u root -p{}",
    "sshpass -p {} ssh host",
    "login --password {}",
    "<password>{}</password>",
    "My password is {}.",
    "THE PASSWORD FOR ANA IS {}",
    "密码是{}，别忘了",
    "https://a.example/f?sig={}",
]
HARMLESS = [
    "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
    "id 550e8400-e29b-41d4-a716-446655440000, call_Zx81Qw7Lk2Mn4Bv6Cd9Ef3Gh, task-1234567890abcdefghijklmn",
    '{"max_tokens": 12345678, "next_page_token": "abcd1234efgh", "key": "PROJ-1234"}',
    "password = get_password()",
    "def login(password: str, token=None):",
    "PASSWORD=${DB_PASSWORD}",
    "PWD=/home/ana",
    "first_pass=12",
    "The password is incorrect.",
    "My password is expired, and the password is required.",
    "https://shop.example:8443/orders/77120",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
def test_a_vendors_key_is_masked_wherever_it_stands(key):
    assert mask(f"Use {key} for it.") == "Use [secret] for it."
    assert mask(f"用{key}吧") == "用[secret]吧"
    assert json.loads(mask(json.dumps({"out": f"a\n{key}\nb"}))) == {"out": "a\n[secret]\nb"}


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_known_by_its_place_and_the_rest_stays(place):
    assert mask(place.format(BODY)) == place.format("[secret]")


@pytest.mark.parametrize(
    ("place", "password"),
    [
        ("password: {}", "p;a&ss1"),
        ("Password: {}", "Müller2024"),
        ('password = "{}"', "correct horse battery"),
        ("my password is {}, thanks", "swordfish"),
        ("redis://:{}@cache", "p@ss"),
        ("Cookie: {}", "sid=a1b2c3; theme=dark"),
    ],
)
def test_passwords_as_people_choose_them(place, password):
    assert mask(place.format(password)) == place.format("[secret]")


@pytest.mark.parametrize("text", HARMLESS)
def test_ids_hashes_code_and_talk_about_passwords_are_untouched(text):
    assert mask(text) == text


def test_masked_json_still_parses():
    inner = json.dumps({"password": 'a"b c'})
    masked = json.loads(mask(json.dumps({"password": 123456, "secret": BODY, "body": inner})))
    assert masked["password"] == masked["secret"] == "[secret]"
    assert json.loads(masked["body"]) == {"password": "[secret]"}


def test_a_nul_inside_a_key_does_not_hide_it():
    assert scrub(f"gh\0p_{BODY}") == "[secret]"


@given(st.lists(st.sampled_from([*KEYS, *HARMLESS, *(place.format(BODY) for place in PLACES)])).map("\n".join))
def test_no_secret_is_left_among_others_and_masking_again_changes_nothing(text):
    masked = mask(text)
    assert BODY not in masked
    assert mask(masked) == masked
