"""Write the manual's reference pages from the descriptions in the code. A test fails if they are out of date."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from foldline_api.app import create_app
from foldline_cli.main import app
from foldline_core.policy import Policy, Prices
from foldline_core.runtime.settings import Settings

FOLDER = Path(__file__).parents[1] / "docs/reference"
NOTICE = "<!-- scripts/write_reference.py writes this page. Change the descriptions in the code, and run it. -->"
SESSION_PATH = "/v1/sessions/{id}"

# The command and the client read these directly, so `Settings` does not describe them.
OTHER_VARIABLES = (
    ("FOLDLINE_URL", "`http://127.0.0.1:8750`", "The API that the Python client and the commands call."),
    ("FOLDLINE_API_KEY", "", "The key that they send."),
    ("FOLDLINE_DATA_DIR", "`~/.local/share/foldline`", "The data folder of `foldline up`."),
    (
        "FOLDLINE_CACHE_DIR",
        "`~/.cache/foldline`",
        "Where the embedded Postgres and Redis are installed. For root it is `/var/cache/foldline`, because the user "
        "`nobody` must be able to enter it.",
    ),
    ("FOLDLINE_CONDA_CHANNEL", "`conda-forge`", "Where they are downloaded from. Set it to the URL of a mirror."),
    ("FOLDLINE_FLOWER_LOGIN", "", "`USER:PASSWORD` for Flower, which needs it to listen off loopback."),
)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def field_row(name: str, field: FieldInfo) -> tuple[str, str, str]:
    default = field.default
    if default in (None, "", {}) or isinstance(default, BaseModel):
        shown = ""
    else:
        shown = f"`{default if isinstance(default, str) else json.dumps(default)}`"
    return f"`{name}`", shown, field.description or ""


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Every setting is an environment variable, read when a process starts. An empty one counts as unset, and a bad "
        "one stops\nthe command with a message that names it. The options of one session are its [policy](policy.md)."
    )
    rows = [
        field_row(str(field.validation_alias or f"FOLDLINE_{name.upper()}"), field)
        for name, field in Settings.model_fields.items()
    ]
    rows += [(f"`{name}`", default, meaning) for name, default, meaning in OTHER_VARIABLES]
    yield table(("Variable", "Default", "Meaning"), rows)


def policy_page() -> Iterator[str]:
    yield "# Policy"
    yield (
        f"A policy holds one session's options. Set some fields with `PUT {SESSION_PATH}`, `session.configure(…)` or "
        "`step`.\nThe others keep their values."
    )
    yield table(("Field", "Default", "Meaning"), (field_row(*item) for item in Policy.model_fields.items()))
    yield "## Prices"
    yield Prices.__doc__ or ""
    yield table(("Field", "Default", "Meaning"), (field_row(*item) for item in Prices.model_fields.items()))


def command_rows(group: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from command_rows(command, f"{prefix}{name} ")
        else:
            arguments = [p.metavar or p.name.upper() for p in command.params if p.param_type_name == "argument"]
            yield f"`{' '.join([prefix + name, *arguments])}`", command.help.partition("\n")[0]


def command_page() -> Iterator[str]:
    yield "# The `foldline` command"
    yield (
        "`foldline COMMAND --help` lists a command's options. Commands that call the API find it at `FOLDLINE_URL`, "
        "and most of\nthem take `--json`."
    )
    yield table(("Command", "What it does"), command_rows(typer.main.get_command(app)))


def routes_page() -> Iterator[str]:
    yield "# Routes"
    yield (
        "A running Foldline describes every parameter and field at `/docs`, and serves its OpenAPI schema at "
        f"`/openapi.json`.\nBelow, `…` stands for `{SESSION_PATH}`. See also the [errors](errors.md)."
    )
    rows = []
    for path, operations in create_app().openapi()["paths"].items():
        for method, operation in operations.items():
            first_sentence = re.split(r"(?<=\.)\s", operation["description"], maxsplit=1)[0]
            rows.append((f"`{method.upper()} {path.replace(SESSION_PATH, '…')}`", " ".join(first_sentence.split())))
    yield table(("Route", "What it does"), rows)


def pages() -> dict[Path, str]:
    writers = {"settings": settings_page, "policy": policy_page, "command": command_page, "routes": routes_page}
    return {FOLDER / f"{name}.md": "\n\n".join([NOTICE, *write()]) + "\n" for name, write in writers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
