"""Adding one file to `words/` is all that a new language needs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import foldline_core

PROBE = """
import json
import numpy as np
from foldline_core.digests.outputs import looks_like_output
from foldline_core.language.cues import cues_in
from foldline_core.language.secrets import scrub
from foldline_core.search.dates import closeness
from foldline_worker.topics import cues

print(json.dumps([
    "stress" in cues_in("Vergiss nicht, dass ich keine Nüsse esse."),
    "Kranich77" not in scrub("Mein Passwort lautet Kranich77."),
    bool(closeness("Was sagte ich gestern?", np.array([0.0, 86_400.0]))[0] == 1),
    looks_like_output("Werkzeugausgabe: 3 Treffer"),
    cues.Cue.CHANGES_SUBJECT in cues.cues_in("Anderes Thema: mein Urlaub", is_request=True),
]))
"""


def probe(folder):
    """Run the probe in a new interpreter, which finds the copy of the package in `folder` first."""
    return subprocess.run([sys.executable, "-c", PROBE], cwd=folder, capture_output=True, text=True)


def test_one_file_reaches_pins_secrets_search_digests_and_topics(tmp_path):
    skipped = shutil.ignore_patterns("*.tiktoken")
    words = shutil.copytree(Path(foldline_core.__file__).parent, tmp_path / "foldline_core", ignore=skipped)
    words = words / "language/words"
    assert json.loads(probe(tmp_path).stdout) == [False] * 5

    shutil.copy(Path(__file__).with_name("de.toml"), words)
    assert json.loads(probe(tmp_path).stdout) == [True] * 5

    (words / "de.toml").write_text("[cues]\nstres = []")
    assert "words/de.toml: Invalid enum value 'stres'" in probe(tmp_path).stderr
