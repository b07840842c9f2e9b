"""Landlock stops a bug in a serving thread from opening what lies outside."""

import concurrent.futures
import os
import pathlib
import re

import pytest

from harness import BENEATH, need, populate
from harness.faults import without


@pytest.fixture
def library(scene):
    library = scene.dir / "stray_open.so"
    scene.run(need("cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
              pathlib.Path(__file__).with_name("stray_open.c"))
    return library


@pytest.fixture
def stray_opens(library, mount_view):
    """Mounts a daemon with the bug, and gives the outcomes of its reads and writes of a path."""
    def outcomes(path, wrap=()):
        view = mount_view(wrap=[*wrap, "env", f"LD_PRELOAD={library}"], env={
            "STRAY_PATH": path,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"})
        with concurrent.futures.ThreadPoolExecutor(8) as pool:  # to reach more than one thread
            list(pool.map(os.statvfs, [view] * 200))
        view.unmount()
        assert "stray at start: opened opened" in view.stderr
        return set(re.findall("stray while serving: (.*)", view.stderr))
    return outcomes


def test_a_stray_open_is_stopped(canary, stray_opens):
    assert stray_opens(canary.file) == {"EACCES EACCES"}


def test_beneath_a_draft_the_workspace_cannot_be_written(workspace, variant, stray_opens):
    populate(workspace, {"f": ""})
    assert stray_opens(workspace / "f") == {"opened EACCES" if variant.draft else "opened opened"}


@pytest.mark.needs_root
def test_control_without_landlock_it_succeeds(canary, stray_opens):
    assert stray_opens(canary.file, without("landlock_create_ruleset")) == {"opened opened"}


def stray_under_run(scene, library, path, *options):
    said = scene.run("env", f"LD_PRELOAD={library}", BENEATH, "run", *options, "--",
                     "stat", "-f", ".", env={
                         "STRAY_PATH": path,
                         "ASAN_OPTIONS": scene.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"})
    assert "stray at start: opened opened" in said.stderr
    return set(re.findall("stray while serving: (.*)", said.stderr))


def test_the_wall_stands_under_run(scene, workspace, canary, library):
    file = populate(workspace, {"f": ""}) / "f"
    assert stray_under_run(scene, library, canary.file) == {"EACCES EACCES"}
    assert stray_under_run(scene, library, file) == {"opened opened"}
    assert stray_under_run(scene, library, file, "--read-only") == {"opened EACCES"}


@pytest.mark.needs_root
def test_roots_daemon_cannot_write_what_it_shows_of_etc(scene, library):
    # Only opened, so nothing would change even if the wall fell.
    assert stray_under_run(scene, library, "/etc/passwd") == {"opened EACCES"}
