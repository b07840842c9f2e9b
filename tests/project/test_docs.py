"""The manual names every key, its links lead somewhere, and the commands that it shows work.

A page's fenced blocks are taken in order, in a small git repository at ~/project:

    ```sh          must succeed under `sh -e`
    ```console     each "$ " line must print the lines below it; "..." stands for anything
    ```ini         must load as a mount.conf
    ```sh not-run  is not run, nor is `console not-run`; its verbs and flags must exist
    ```sh guest    likewise here, as is `yaml guest`; tests/guest/containers.py runs it
    ```text        is an illustration
"""

import re
import subprocess
from pathlib import Path

import pytest

from harness import BENEATH, REPO, Link, populate
from harness.toolchains import use_tools

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in REPO.glob("docs/*.md"))]
# Their commands install, build, measure or need a service manager, and have tests of their own.
TESTED_ELSEWHERE = {"contributing.md", "install.md", "performance.md", "systemd.md"}
MAN_PAGES = sorted(path.name for path in REPO.glob("docs/man/*.scd"))
HOME_IN_DOCS = "/home/you"
PROJECT = {
    "README.md": "# project\n",
    "main.c": '#include <stdio.h>\nint main(void) { puts("hello"); }\n',
    "Makefile": "test: main\n\t./main\n",
    ".gitignore": "main\n",
}


def blocks(page):
    return re.findall(r"^```(.*)\n((?s:.*?))^```$", (REPO / page).read_text(), re.MULTILINE)


def check_transcript(scene, text):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        printed = scene.run("sh", "-c", command, status=None, stderr=subprocess.STDOUT).stdout
        pattern = re.escape(shown).replace("\\.\\.\\.\\\n", "(.*\n)?").replace(r"\.\.\.", ".*")
        assert re.fullmatch(pattern, printed, re.DOTALL), f"$ {command}\n{printed}"


def check_words(scene, text):
    for verb, rest in re.findall(r"\bbeneath ([a-z]+)(.*)", text):
        known = scene.beneath(verb, "--help").stdout
        for flag in re.findall(r" (--[a-z-]+)", re.split(r" -- |[|;#)]", rest)[0]):
            assert re.search(rf"{flag}\b", known), f"`beneath {verb}` has no {flag}"


def has_examples(page):
    return Path(page).name not in TESTED_ELSEWHERE and {kind for kind, _ in blocks(page)} - {"text"}


@pytest.fixture
def project(scene):
    exposed = use_tools(scene, "jj")[1::2]
    scene.config.write_text("[history]\ncheckpoint-pause = 0\n[run]\n"
                            + "".join(f"expose = {path}\n" for path in exposed))
    scene.env["PATH"] = f"{populate(scene.dir / 'bin', {'beneath': Link(BENEATH)})}:" \
                        f"{scene.env['PATH']}"
    scene.workspace = populate(scene.home / "project", PROJECT)
    scene.sh("git init -q; git add .; git commit -qm first")


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)])
def test_what_the_page_shows_works(scene, project, page):
    ran = 0
    for kind, text in blocks(page):
        text = text.replace(HOME_IN_DOCS, str(scene.home))
        ran += kind in ("sh", "console")
        if kind == "sh":
            scene.sh(text)
        elif kind == "console":
            check_transcript(scene, text)
        elif kind == "ini":
            config = populate(scene.dir, {"shown.conf": text}) / "shown.conf"
            scene.beneath("why", "--config", config, "README.md")
        elif kind.endswith(("not-run", "guest")):
            check_words(scene, text)
        else:
            assert kind == "text"
    assert ran > 0


def test_the_man_pages_examples_work(scene, project):
    examples = (REPO / "docs/man/beneath.1.scd").read_text().split("# EXAMPLES")[1]
    for text in examples.split("```")[1::2]:
        scene.sh(text)


def test_the_manual_covers_every_key():
    keys = set(re.findall(r"^#?([a-z.-]+) =", (REPO / "mount.conf").read_text(), re.M))
    text = (REPO / "docs/man/beneath-mount.conf.5.scd").read_text()
    assert len(keys) > 30 and [key for key in keys if f"*{key}*" not in text] == []


def anchors(path):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)}


@pytest.mark.parametrize("page", PAGES)
def test_every_reference_leads_somewhere(page):
    path = REPO / page
    text = path.read_text()
    for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", text):
        target = path.parent / name if name else path
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
    for name, section in re.findall(r"\b(beneath[a-z.-]*)\((\d)\)", text):
        assert f"{name}.{section}.scd" in MAN_PAGES
