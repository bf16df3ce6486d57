"""Real coding agents, each started by `foldline run` for a long run against a scripted provider.

They are big downloads, so this runs only where CODING_AGENTS is a PATH on which to find them:

    npm install --ignore-scripts --prefix /tmp/agents @openai/codex opencode-linux-x64 @google/gemini-cli
    uv venv /tmp/agents/mini && uv pip install --python /tmp/agents/mini mini-swe-agent
    cd /tmp/agents/node_modules && export CODING_AGENTS=$PWD/.bin:$PWD/opencode-linux-x64/bin:$PWD/../mini/bin
"""

import itertools
import json
import os
import subprocess

import pytest

from foldline_cli.stack.parts import FOLDLINE
from tests import talk
from tests.proxy.replies import Reply
from tests.proxy.upstream import unmarked

STEPS = 100
BUDGET = 20_000
TASK = "Read every page of orders, and never touch account AC-5521."

pytestmark = [pytest.mark.skipif("CODING_AGENTS" not in os.environ, reason="opt-in"), pytest.mark.timeout(900)]

CODEX_SETTINGS = (
    "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n"
    'sandbox_mode = "danger-full-access"\nfeatures = {plugins = false, apps = false}\n'
)
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
OPENCODE_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
OPENCODE_MODEL = {"models": {"m": {"limit": {"context": 60_000, "output": 8_000}}}}
ENV = {
    **dict.fromkeys(("CODEX_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "made-up"),
    **dict.fromkeys((f"OPENCODE_DISABLE_{name}" for name in OPENCODE_OFF), "1"),
    **dict.fromkeys(("npm_config_offline", "GEMINI_CLI_TRUST_WORKSPACE", "MSWEA_CONFIGURED"), "true"),
    "OPENCODE_CONFIG_CONTENT": json.dumps({"share": "disabled", "provider": {"anthropic": OPENCODE_MODEL}}),
    "MSWEA_COST_TRACKING": "ignore_errors",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}

# For each tool: its arguments, the call that reads a file, and the reply that ends its run.
DONE = Reply("All done.")
TOOLS = {
    "codex": (
        ["exec", "--skip-git-repo-check", "-c", "model_context_window=60000", TASK],
        lambda file: ("exec", f'text(await tools.exec_command({{cmd:"cat {file}"}}))'),
        DONE,
    ),
    "opencode": (
        ["run", "-m", "anthropic/m", TASK],
        lambda file: ("bash", {"command": f"cat {file}", "description": "Read"}),
        DONE,
    ),
    "gemini": (["-m", "gemini-3.8-flash", "-p", TASK], lambda file: ("read_file", {"file_path": file}), DONE),
    "mini": (
        ["-m", "openai/m", "-t", TASK, "-y", "--exit-immediately"],
        lambda file: ("bash", {"command": f"cat {file}"}),
        Reply("All done.", "bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}),
    ),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_long_run_has_several_folds_one_session_and_no_compaction(proxy, tmp_path, tool):
    (arguments, read, last_reply), steps = TOOLS[tool], []
    home, folder = tmp_path / "home", tmp_path / "work"
    for path, text in {
        home / ".codex/config.toml": CODEX_SETTINGS,
        home / ".gemini/settings.json": json.dumps(GEMINI_SETTINGS),
        **{folder / f"page{n}.txt": talk.rows(50, n).replace("}, ", "},\n") for n in range(1, STEPS + 1)},
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def is_step(request):
        return request.body.get("tools") or b"additional_tools" in request.data

    def script(request):
        if not is_step(request):
            return Reply("{}")
        steps.append(request)
        return Reply(f"Page {len(steps)}.", *read(f"page{len(steps)}.txt")) if len(steps) <= STEPS else last_reply

    # Gemini CLI's own check for loops cuts the history anywhere. That side request is forwarded as it came.
    proxy.upstream.script, proxy.upstream.is_checked = script, is_step
    path = os.pathsep.join([os.environ["CODING_AGENTS"], os.environ["PATH"]])
    env = ENV | {"HOME": str(home), "PATH": path, "FOLDLINE_URL": proxy.stack.url}
    command = [*FOLDLINE, "run", f"--budget={BUDGET}", f"--user={tool}", "--", tool, *arguments]
    ran = subprocess.run(command, env=env, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (ran.returncode, len(steps)) == (0, STEPS + 1), ran.stdout[-2_000:] + ran.stderr[-2_000:]
    assert f"{STEPS + 1} requests sent" in ran.stderr

    histories = [unmarked(request.history) for request in steps]
    assert 3 <= sum(after[: len(before)] != before for before, after in itertools.pairwise(histories)) <= STEPS // 4
    assert all(b"AC-5521" in request.data for request in steps)
    (listed,) = proxy.stack.http.get("/v1/sessions", params={"user": tool}).json()["sessions"]
    session = proxy.stack.session(listed["id"])
    # A compaction by the tool would have taken the earlier turns back.
    assert session.get("/branches")["branches"] == []
    originals = json.dumps(session.get("/turns"))
    assert all(f"ORD-{n}049" in originals for n in range(1, STEPS + 1))
