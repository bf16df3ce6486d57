"""The TypeScript client: packed, installed as a user would install it, and run against the stack."""

import os
import shutil
import subprocess

import pytest

from tests.manual.pages import ROOT, examples

SOURCE = ROOT / "client" / "typescript"


@pytest.mark.skipif(not (shutil.which("npm") or os.environ.get("CI")), reason="Node.js is not installed.")
@pytest.mark.timeout(600)
def test_the_packed_client_has_the_apis_types_and_passes_its_own_tests(foldline, tmp_path):
    package = shutil.copytree(SOURCE, tmp_path / "package", ignore=shutil.ignore_patterns("node_modules", "dist"))

    def run(*command, folder=package):
        done = subprocess.run(command, cwd=folder, env=foldline.env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    tarball = package / run("npm", "pack").split()[-1]
    (tmp_path / "openapi.json").write_bytes(foldline.http.get("/openapi.json").content)
    run("npm", "run", "schema", "--", tmp_path / "openapi.json")
    is_current = (package / "src/schema.ts").read_text() == (SOURCE / "src/schema.ts").read_text()
    assert is_current, "Run `npm run schema -- URL/openapi.json` in client/typescript, with Foldline's URL."

    run("npm", "install", "--no-audit", "--prefer-offline", tarball, folder=package / "test")
    for number, example in enumerate(examples(ROOT / "docs/typescript.md")):
        (package / f"test/example-{number}.ts").write_text(example.code)
    run("npm", "exec", "--", "tsc", "--project", "test")
    report = run("node", "--test", "--test-reporter=tap", *(package / "test/dist").glob("*.test.js"))
    assert "# pass 11\n" in report
