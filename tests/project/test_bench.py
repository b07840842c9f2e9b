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

# Stands in for srt: runs the command as it is, and then does what a test has put in.
FAKE_SRT = """#!/bin/sh
[ "$1" = --settings ] || exit 0
shift 3
"$@"
{}
"""


@pytest.fixture
def fake_srt(scene):
    def install(afterwards):
        program = scene.dir / "programs/srt"
        program.parent.mkdir()
        program.write_text(FAKE_SRT.format(afterwards))
        program.chmod(0o755)
        scene.env["PATH"] = f"{program.parent}:{scene.env['PATH']}"
    return install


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
        floor = subjects["floor-checked" if verdict["subject"] == "mount" else "floor"]
        assert figures["over_floor"] == figures["median"] / floor["median"]
        excused = verdict["subject"] != "mount" and figures["over_floor"] <= 1.2
        assert verdict["met"] == (verdict["value"] <= limits[verdict["subject"]] or excused)


@pytest.mark.timeout(300)
@pytest.mark.parametrize("group, subject, count", [("main", "run", 19), ("scale", "draft", 7),
                                                   ("pins", "draft", 4)])
def test_the_rows_of_each_group_work(bench, group, subject, count):
    need("jj")
    results = bench(group, "-s", subject).results
    assert len(results) == count
    assert all(subject in result["subjects"] for result in results.values())


@pytest.mark.timeout(300)
def test_whole_commands_are_timed_cold_and_kept_warm(scene, bench):
    scene.sh("echo TODO > a; echo TODO > b; git init -q; git add .; git commit -qm one")
    names = ["native", "bwrap", "run", "pinned", "run-warm", "pinned-warm"]
    results = bench("whole-*-real", "whole-true", "short-*", "--repo", scene.workspace,
                    "-s", ",".join([*names, "joining"])).results
    for row in ("whole-git-status-real", "whole-rg-real"):
        assert list(results[row]["subjects"]) == names
        assert results[row]["subjects"]["native"]["ratio"] == 1
    true = results["whole-true"]["subjects"]
    assert true["bwrap"]["ratio"] == 1
    served = [name for name, figures in true.items() if figures["peak_kib"]]
    assert served == ["run-warm", "pinned-warm", "joining"]  # by a daemon that was there before
    assert all(results[row]["targets"][0]["value"] for row in ("short-true", "short-cat"))


def test_another_sandbox_gets_nothing_of_the_users_and_is_waited_for(scene, bench, fake_srt):
    log, seen = scene.dir / "log", scene.dir / "environment"
    fake_srt(f"env > {seen}; echo exits >> {log}; (sleep 0.2; echo lingered >> {log}) &")
    scene.env["SOME_API_KEY"] = "secret"
    result = bench("whole-rg", "-s", "srt,run-warm").results["whole-rg"]
    assert log.read_text().split() == ["exits", "lingered"] * 3
    assert "secret" not in seen.read_text()
    assert f"HOME={scene.dir}/bench/scratch-" in seen.read_text()
    medians = [result["subjects"][name]["median"] for name in ("run-warm", "srt")]
    assert result["targets"][1]["value"] == medians[0] / medians[1]


@pytest.mark.parametrize("afterwards", ["echo more", "touch .git/index"])
def test_a_sandbox_that_changes_the_output_or_the_index_gets_no_time(bench, fake_srt, afterwards):
    fake_srt(afterwards)
    result = bench("whole-git-status", "-s", "native,srt", status=1).results["whole-git-status"]
    assert list(result["subjects"]) == ["native"]
    assert result["failed"]["srt"].startswith("wrong result")


@pytest.mark.timeout(300)
def test_the_floor_does_the_work_of_its_rows(bench):
    rows = ["first-*", "noop-build", "reread", "node-resolve", "compile", "tar"]
    # At this size the large file is spliced.
    results = bench(*rows, "checkout", "--size=0.005", "-s", "floor,floor-checked").results
    assert len(results) == 9 and "checkout" not in results
    assert all(len(result["subjects"]) == 2 for result in results.values())
    floors = results["first-rg"]["subjects"]
    assert floors["floor"]["requests"]["OPEN"] < 75 <= floors["floor-checked"]["requests"]["OPEN"]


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

    bench("whole-rg", "first-find", "-s", "native,floor,run")
    render(scene, "--page", page, "--markdown", scene.dir / "all.md")
    text = page.read_text()
    assert text.index("| Sandbox | `rg` |") < text.index("| floor | run | run over its floor |")
    assert "READDIRPLUS" in (scene.dir / "all.md").read_text()
    titles = set(ElementTree.parse(scene.dir / "page.svg").getroot().itertext())
    assert titles & {"rg", "first find"} == {"rg"}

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


def test_a_row_that_was_measured_again_counts_once(scene, bench):
    bench("first-find", "-s", "native,run")
    (scene.dir / "results.json").rename(scene.dir / "later.json")
    bench("first-find", "tar", "-s", "native,mount")
    text = render(scene, scene.dir / "later.json").stdout
    rows = {block.split(":")[0]: block for block in text.split("\n\n")}
    assert text.count("first-find: ") == 1
    assert "\n  run " in rows["first-find"] and "\n  mount " in rows["tar"]
