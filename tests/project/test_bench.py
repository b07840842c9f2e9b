"""tools/bench at tiny sizes: it measures, and a failure never passes for a time."""

import json
import shlex
import sys
from xml.etree import ElementTree

import pytest

from harness import BENEATH, REPO, mounts_beneath, need

# Presents a copy of the source that lacks one file, or has one bit wrong, and reports no error.
CORRUPTING_PEER = """
import os, pathlib, shutil, sys
source, copy, point = sys.argv[1:]
shutil.copytree(source, copy, symlinks=True, dirs_exist_ok=True)
for name in ("src.tar", "large"):
    for path in pathlib.Path(copy).glob(name):
        data = bytearray(path.read_bytes())
        data[data.rindex(b");") if name == "src.tar" else -1] ^= 1
        path.write_bytes(data)
for path in list(pathlib.Path(copy).glob("src/**/*.c"))[:1]:
    path.unlink()
os.execvp("bindfs", ["bindfs", "--no-allow-other", copy, point])
"""


@pytest.fixture
def bench(scene):
    """Runs the tool; `results` of what it returns holds the last result of each row."""
    def run(*arguments, status=0):
        saved = scene.dir / "results.json"
        saved.unlink(missing_ok=True)
        done = scene.run(sys.executable, "-B", REPO / "tools/bench", "--size=0.001", "--rounds=1",
                         "--beneath", BENEATH, "--keep", scene.dir / "bench", "--json", saved,
                         "--no-install", *arguments, status=status, timeout=280)
        assert "Traceback" not in done.stderr
        assert not mounts_beneath(scene.dir)
        assert not list(scene.dir.glob("bench/scratch-*"))
        if saved.exists():
            done.results = {r["row"]: r for r in json.loads(saved.read_text())["results"]}
        return done
    return run


def render(scene, *arguments, status=0):
    return scene.run(sys.executable, "-B", REPO / "tools/bench", "--from",
                     scene.dir / "results.json", *arguments, status=status)


def test_every_subject_is_timed_and_judged(bench):
    result = bench("first-rg", "--rounds=3").results["first-rg"]
    subjects = result["subjects"]
    assert set(subjects) >= {"native", "bindfs", "fuse-overlayfs", "run", "draft", "mount"}
    for figures in subjects.values():
        assert figures["median"] == sorted(figures["samples"])[1]
        assert figures["ratio"] == figures["median"] / subjects["native"]["median"]
    assert subjects["bindfs"]["cpu_seconds"] and subjects["bindfs"]["peak_kib"]

    best_peer = min(subjects[name]["median"] for name in ("bindfs", "fuse-overlayfs"))
    limits = {"run": 1 / 1.5, "draft": 1 / 1.5, "mount": 1}
    assert [verdict["subject"] for verdict in result["targets"]] == list(limits)
    for verdict in result["targets"]:
        figures = subjects[verdict["subject"]]
        assert figures["requests"]["READ"] >= 20  # once for each file: the mount was new
        assert verdict["value"] == figures["median"] / best_peer
        assert verdict["met"] == (verdict["value"] <= limits[verdict["subject"]])


@pytest.mark.timeout(300)
@pytest.mark.parametrize("group, subject, count", [("main", "run", 18), ("scale", "draft", 7),
                                                   ("pins", "draft", 4)])
def test_the_rows_of_each_group_work(bench, group, subject, count):
    need("jj")
    results = bench(group, "-s", subject).results
    assert len(results) == count
    assert all(subject in result["subjects"] for result in results.values())


def test_history_is_timed_beside_the_same_without(bench):
    results = bench("history-rm-existing", "history-list", "history-checkpoint").results
    assert [len(result["targets"]) for result in results.values()] == [2, 1, 1]
    assert all(target["value"] for result in results.values() for target in result["targets"])


def test_the_proxy_is_timed_beside_a_direct_transfer(bench):
    results = bench("network").results
    assert len(results) == 3
    assert all(result["targets"][0]["value"] is not None for result in results.values())
    assert list(results["proxy-download"]["subjects"]) == ["native", "proxy"]


def test_a_failure_of_beneath_misses_the_target(bench):
    [verdict] = bench("rules-tar", "-s", "mount").results["rules-tar"]["targets"]
    assert verdict["subject"] == "mount+rules" and verdict["value"]
    done = bench("rules-tar", "-s", "mount", "--beneath", "true", status=1)
    [verdict] = done.results["rules-tar"]["targets"]
    assert (verdict["value"], verdict["met"]) == (None, False)


def test_a_peer_that_serves_wrong_content_gets_no_time(scene, bench):
    script = scene.dir / "corrupting.py"
    script.write_text(CORRUPTING_PEER)
    peer = f"bad={shlex.join([sys.executable, str(script)])} {{source}} {{work}} {{mount}}"
    rows = ["git-status", "find", "rg", "first-read", "tar"]
    done = bench(*rows, "--peer", peer, "-s", "bindfs,bad", status=1)
    for row in rows:
        assert list(done.results[row]["subjects"]) == ["bindfs"]
        assert done.results[row]["failed"]["bad"].startswith("wrong result")


@pytest.mark.parametrize("command, complaint", [
    ("false {source} {mount}", "did not mount"),
    ("bindfs --no-allow-other -r {source} {mount}", "Read-only file system"),
])
def test_a_peer_that_fails_gets_no_time(bench, command, complaint):
    done = bench("write", "--peer", f"bad={command}", "-s", "native,bad", status=1)
    result = done.results["write"]
    assert list(result["subjects"]) == ["native"]
    assert complaint in result["failed"]["bad"]


def test_a_repository_of_the_users_is_measured_and_not_changed(scene, bench):
    scene.sh("echo TODO > a; ln -s a b; git init -q; git add .; git commit -qm one")
    state = "find . -printf '%p %s %n %T@ %C@\\n'"
    before = scene.sh(state).stdout
    done = bench("git-status", "rg", "--repo", scene.workspace, "-s", "native,bindfs")
    assert scene.sh("git rev-parse HEAD").stdout.strip() in done.stdout
    assert scene.sh(state).stdout == before


def test_saved_results_fill_a_page(scene, bench):
    measured = bench("find", "-s", "native,bindfs")
    page = scene.dir / "page.md"
    page.write_text((REPO / "docs/performance.md").read_text())
    assert render(scene, "--page", page).stdout == measured.stdout
    assert page.read_text().count("| Work | native | bindfs |") == 1
    assert "## Method" in page.read_text()
    assert "warm find" in ElementTree.parse(scene.dir / "page.svg").getroot().itertext()

    (scene.dir / "results.json").write_text('{"version": 2}')
    assert "format version 2" in render(scene, status=1).stderr


@pytest.mark.parametrize("argument, complaint", [
    ("nonsense", "no row is called nonsense"),
    ("--subjects=nonsense", "no subject is called nonsense"),
    ("--peer=x=true", "with {source} and {mount}"),
    ("--rounds=0", "not a positive number"),
    ("--chart=missing/chart.svg", "cannot write missing/chart.svg"),
])
def test_a_wrong_call_measures_nothing(scene, bench, argument, complaint):
    assert complaint in bench(argument, status=2).stderr
    assert not (scene.dir / "bench").exists()


@pytest.mark.needs_user
def test_overlayfs_is_left_out_aloud(bench):
    done = bench("find", "-s", "native,overlayfs")
    assert list(done.results["find"]["subjects"]) == ["native"]
    assert "Left out: overlayfs (only root can mount it)" in done.stdout
