"""`foldline run`, with small programs in place of the real tools."""

import json
import sys

import pytest

from foldline_cli.errors import CommandError
from foldline_cli.launching.tools import Launch, chosen_upstreams, pointed_at
from tests.proxy.upstream import Upstream
from tests.talk import chat

AGENT = """
import json, os, sys, urllib.error, urllib.request
base = os.environ["OPENAI_BASE_URL"]
request = urllib.request.Request(base + "/chat/completions", sys.stdin.buffer.read())
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"], *sys.argv[1:])
try:
    urllib.request.urlopen("/".join(base.split("/")[:3]) + "/openai/v1/models")
except urllib.error.HTTPError as error:
    sys.exit(3 if b"foldline run" in error.read() else 1)
"""


def test_any_command_goes_through_the_proxy_with_the_key_and_its_saving_is_printed(start_foldline):
    key = "a-bootstrap-key-for-foldline-run"
    with Upstream() as upstream:
        stack = start_foldline(workers=0, beats=0, FOLDLINE_BOOTSTRAP_KEY=key, **upstream.env)
        command = ("run", "--budget=500", "--session=mine", sys.executable, "-c", AGENT, "--budget")
        ran = stack.cli(*command, input=json.dumps({"messages": chat(40)[:-1]}), FOLDLINE_API_KEY=key)
        assert (ran.returncode, ran.stdout) == (3, "Noted. --budget\n"), ran.stderr
        assert "1 request sent" in ran.stderr
        assert "`foldline stats mine`" in ran.stderr
        (request,) = upstream.requests
        assert len(request.history) < 40
        assert key not in str(request)
        assert "key_missing" in stack.cli(*command).stderr


def test_a_provider_that_the_user_has_moved_is_left_alone_unless_an_upstream_is_named():
    env = {"OPENAI_BASE_URL": "https://example.com/v1", "ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}
    upstreams, (warning,) = chosen_upstreams([], env)
    assert pointed_at("D", upstreams, Launch(["x"], env)).env.items() >= {
        ("OPENAI_BASE_URL", "https://example.com/v1"),
        ("ANTHROPIC_BASE_URL", "D/anthropic"),
    }
    assert "--upstream openai=NAME" in warning
    for name, url in (("mine", "D/mine/v1"), ("mine/", "D/mine")):
        upstreams, warnings = chosen_upstreams([f"openai={name}"], env)
        assert (pointed_at("D", upstreams, Launch(["x"], env)).env["OPENAI_BASE_URL"], warnings) == (url, [])
    with pytest.raises(CommandError, match="PROVIDER=NAME"):
        chosen_upstreams(["mine"], env)


def test_known_tools_get_their_own_settings_beside_the_users():
    def launched(*command, **env):
        return pointed_at("D", chosen_upstreams([], {})[0], Launch(list(command), env))

    codex = launched("/bin/codex", "exec", "task").command
    assert (codex[:3], codex[-2:]) == (["/bin/codex", "-c", 'openai_base_url="D/openai/v1"'], ["exec", "task"])
    assert launched("claude").env["ENABLE_TOOL_SEARCH"] == "true"
    config = json.loads(
        launched("opencode", OPENCODE_CONFIG_CONTENT='{"share": "disabled"}').env["OPENCODE_CONFIG_CONTENT"]
    )
    assert (config["share"], config["provider"]["google"]["options"]["baseURL"]) == ("disabled", "D/gemini/v1beta")
