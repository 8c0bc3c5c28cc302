"""The build of the web bundle."""

import json
import shutil
import subprocess

import pytest
from conftest import BUILD, REPOSITORY


def test_the_linters_packages_are_not_bundled(tmp_path):
    if not (BUILD / "web/bundle.js").exists():
        pytest.skip("this build has no web bundle")
    web = shutil.copytree(
        REPOSITORY / "web", tmp_path / "web", ignore=shutil.ignore_patterns("node_modules")
    )
    # As `npm ci` has them halfway: each names a file that is not there yet.
    for path in json.loads((web / "package-lock.json").read_text())["packages"]:
        if path:
            (web / path).mkdir(parents=True, exist_ok=True)
            (web / path / "package.json").write_text('{"exports": "./absent.js"}')
    out = tmp_path / "build"
    out.mkdir()
    shutil.copy(web / "package.json", out)
    shutil.copytree(BUILD / "web/node_modules", out / "node_modules", symlinks=True)

    subprocess.run(["node", web / "build.mjs"], cwd=out, check=True)

    for name in ("bundle.js", "bundle.css"):
        assert (out / name).read_bytes() == (BUILD / "web" / name).read_bytes()
