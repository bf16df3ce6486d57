"""How each tool is pointed at the proxy, through its arguments and its environment alone."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from foldline_cli.errors import CommandError
from foldline_core.runtime.settings import BUILT_IN_UPSTREAMS

# For each provider, the variables that SDKs and LiteLLM read, with the path that each expects after the host.
VARIABLES = {
    "openai": {"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1"},
    "anthropic": {"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_BASE": ""},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": "", "GEMINI_API_BASE": "/v1beta"},
}

BaseUrl = Callable[[str], str]
"""Gives one provider's base URL, from the path that a client expects after the host."""


class Launch(NamedTuple):
    command: list[str]
    env: dict[str, str]


def tool_name(command: Sequence[str]) -> str:
    return PurePath(command[0]).stem.lower()


def chosen_upstreams(options: Sequence[str], env: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Return the upstream for each provider that is to go through the proxy, and a warning for each of the others.

    A provider whose URL the user has changed is left alone, or their key for that server would go to another.
    """
    chosen, warnings = {}, []
    for option in options:
        provider, _, name = option.partition("=")
        if provider not in VARIABLES or not name:
            raise CommandError(f"Write --upstream as PROVIDER=NAME, where PROVIDER is one of {', '.join(VARIABLES)}.")
        chosen[provider] = name
    for provider, variables in VARIABLES.items():
        usual = ["", *(f"{BUILT_IN_UPSTREAMS[provider]}{path}" for path in ("", "/v1", "/v1beta"))]
        changed = [name for name in variables if env.get(name, "").rstrip("/") not in usual]
        if changed and provider not in chosen:
            warnings.append(
                f"{changed[0]} is set, so those requests go there directly. To send them through Foldline, add that "
                f"server to FOLDLINE_UPSTREAMS and pass --upstream {provider}=NAME."
            )
        else:
            chosen.setdefault(provider, provider)
    return chosen, warnings


def pointed_at(door: str, upstreams: Mapping[str, str], launch: Launch) -> Launch:
    """Return the launch with each of these providers' requests sent to `door`. A name with a `/` has its own path."""

    def base_url(name: str) -> BaseUrl:
        return lambda path: f"{door}/{name.rstrip('/')}{'' if '/' in name else path}"

    urls = {provider: base_url(name) for provider, name in upstreams.items()}
    variables = {name: url(path) for provider, url in urls.items() for name, path in VARIABLES[provider].items()}
    launch = Launch(launch.command, launch.env | variables)
    adapt = _TOOLS.get(tool_name(launch.command))
    return adapt(launch, urls) if adapt else launch


def _codex(launch: Launch, urls: Mapping[str, BaseUrl]) -> Launch:
    if "openai" not in urls:
        return launch
    # Codex's own provider is kept, because a custom one would hide the user's earlier threads.
    settings = (f"openai_base_url={json.dumps(urls['openai']('/v1'))}", "features.enable_request_compression=false")
    program, *arguments = launch.command
    return launch._replace(command=[program, *(word for each in settings for word in ("-c", each)), *arguments])


def _claude(launch: Launch, urls: Mapping[str, BaseUrl]) -> Launch:
    # Another base URL turns tool search off, and every MCP tool would then be in each request.
    return launch._replace(env={"ENABLE_TOOL_SEARCH": "true"} | launch.env)


def _opencode(launch: Launch, urls: Mapping[str, BaseUrl]) -> Launch:
    variable = "OPENCODE_CONFIG_CONTENT"
    providers = {"openai": ("openai", "/v1"), "anthropic": ("anthropic", "/v1"), "gemini": ("google", "/v1beta")}
    try:
        config: dict[str, Any] = json.loads(launch.env.get(variable) or "{}")
        for provider, url in urls.items():
            name, path = providers[provider]
            config.setdefault("provider", {}).setdefault(name, {}).setdefault("options", {}).setdefault(
                "baseURL", url(path)
            )
    except (ValueError, AttributeError):
        raise CommandError(
            f"{variable} is not a JSON object of OpenCode's settings. Correct it, or unset it."
        ) from None
    return launch._replace(env=launch.env | {variable: json.dumps(config)})


_TOOLS = {"codex": _codex, "claude": _claude, "opencode": _opencode}
