"""`run --keep-warm` and `stop`: a daemon outlasts its runs, and is never in anybody's way."""

import json
import os
import shutil
import signal
import time

import pytest

from harness import BENEATH, populate, wait_until
from harness.processes import has_ended, of_each_thread
from sandboxed import (DIRECT_AND_DRAFT, Shell, assert_nothing_left, await_parking, daemons,
                       idle_daemons, inside)

pytestmark = pytest.mark.mount_suite

WARM = ("--keep-warm", "600")


@pytest.fixture(autouse=True)
def stop_at_the_end(scene):
    yield
    scene.beneath("stop", "--all")


def warm(scene, *options, script=":", **keywords):
    """Leaves an idle daemon, and returns its pid."""
    before = {entry["pid"] for entry in daemons(scene)}
    inside(scene, script, *WARM, *options, **keywords)
    entry, = [entry for entry in daemons(scene) if entry["pid"] not in before]
    assert entry["idle"] and entry["runs"] == 0
    return entry["pid"]


def await_end(pid):
    wait_until(lambda: has_ended(pid), "the daemon's end")


@DIRECT_AND_DRAFT
def test_the_next_run_finds_the_caches_warm(scene, draft):
    populate(scene.workspace, {f"d/{number}": "x" for number in range(200)})
    stats = scene.dir / "stats"

    def requests():
        stats.unlink(missing_ok=True)
        os.kill(pid, signal.SIGUSR1)
        wait_until(stats.exists)
        counts = json.loads(stats.read_text())["requests"]
        return sum(count for name, count in counts.items() if name.lower() == "read")

    pid = warm(scene, *draft, script="cat d/*", env={"BENEATH_STATS": stats})
    await_parking(scene)
    cold = requests()
    assert inside(scene, "cat d/*", *draft).stdout == "x" * 200
    assert cold >= 200 and requests() - cold < cold / 2
    assert [entry["pid"] for entry in daemons(scene)] == [pid]
    assert "idle, ends in" in scene.beneath("list").stdout


@DIRECT_AND_DRAFT
@pytest.mark.concurrent
def test_a_run_sees_all_that_the_host_did_before_it(scene, draft):
    scene.sh("""for i in $(seq 15); do
                    echo $i > edited; echo $i > new-$i; rm -f new-$((i - 1))
                    "$@" -- sh -ec "test \\$(cat edited new-$i | uniq) = $i
                        test ! -e new-$((i - 1)); test ! -e new-$((i + 1))"
                done""", BENEATH, "run", *WARM, *draft)


def test_the_host_can_run_what_a_run_has_just_written(scene):
    scene.sh('for i in 1 2 3; do "$@" -- cp /bin/true $i; ./$i; done', BENEATH, "run", *WARM)


def test_it_ends_by_itself_when_the_time_is_up(scene):
    inside(scene, ":", "--keep-warm", "1", "-C", scene.workspace)
    assert_nothing_left(scene)
    assert daemons(scene) == [] and not list(scene.runtime.glob("beneath/sockets/*"))


def test_stop_ends_the_idle_daemons_of_one_workspace_or_of_all(scene):
    other = populate(scene.dir / "other", {"f": ""})
    here = [warm(scene), warm(scene, "--draft", "idle")]
    there = warm(scene, "-C", other)
    busy = Shell(scene, "--draft", "busy")
    assert "in use" in scene.beneath("stop").stderr
    assert not {*here} & {entry["pid"] for entry in daemons(scene)} and not has_ended(there)
    scene.beneath("stop", "--all")
    busy("touch f")
    busy.end()
    assert_nothing_left(scene)
    assert scene.beneath("stop").stderr == ""
    scene.beneath("stop", "--all", "-C", other, status=2)


@pytest.mark.parametrize("verb", ["apply", "discard", "seed", "mount", "seeded run"])
def test_an_idle_daemon_gives_up_its_draft(scene, verb):
    populate(scene.dir, {"seed": ""})
    pid = warm(scene, "--draft", "d", script="echo x > f")
    if verb == "mount":
        assert (scene.mount("--draft", "d") / "f").exists()
    elif verb == "seeded run":
        inside(scene, "test -e seed", "--draft", "d", "--seed", scene.dir / "seed")
    else:
        scene.beneath(verb, "d", *(["--seed", scene.dir / "seed"] if verb == "seed" else []))
    await_end(pid)
    assert (scene.workspace / "f").exists() == (verb == "apply")


@DIRECT_AND_DRAFT
def test_an_idle_daemon_gives_way_to_changed_settings(scene, draft):
    populate(scene.workspace, {"secret": ""})
    pid = warm(scene, *draft, script="test -e secret")
    scene.config.write_text("[rules]\nhide = secret\n")
    inside(scene, "test ! -e secret", *draft)
    await_end(pid)


def test_an_idle_daemon_gives_way_to_an_upgraded_program(scene):
    program = shutil.copy(BENEATH, scene.dir / "beneath")
    scene.run(program, "run", *WARM, "--", "true")
    old = idle_daemons(scene)
    os.rename(shutil.copy(BENEATH, scene.dir / "new"), program)
    scene.run(program, "run", *WARM, "--", "true")
    wait_until(lambda: all(map(has_ended, old)), "the old daemons' end")
    assert not set(old) & set(idle_daemons(scene))


@pytest.mark.parametrize("script", ["rm -r a/b", "mv a/b a/c; mkdir a/b", "mv a z"])
def test_an_idle_daemon_ends_when_its_workspace_goes(scene, script):
    warm(scene, "-C", populate(scene.dir / "a/b", {"f": ""}))
    scene.sh(script, cwd=scene.dir)
    assert_nothing_left(scene)


def test_a_replaced_cache_or_a_removed_home_is_not_served_again(scene):
    cache = populate(scene.home / ".cache/pip", {"old": ""})
    warm(scene, "--home", "h", script="touch ~/.login; test -e ~/.cache/pip/old")
    shutil.rmtree(scene.state / "homes/h")
    inside(scene, "test ! -e ~/.login; touch ~/.login", "--home", "h")
    shutil.rmtree(cache)
    populate(cache, {"new": ""})
    assert inside(scene, "ls ~/.cache/pip", "--home", "h").stdout == "new\n"


def test_a_repository_that_one_run_made_is_protected_from_the_next(scene):
    inside(scene, "git init -q new; echo x > new/.git/hooks/first", *WARM)
    assert "protect" in inside(scene, "! touch new/.git/hooks/second", *WARM).stderr


def test_each_run_logs_and_reports_its_refusals_at_once(scene):
    for count in (1, 2):
        assert "key (deny" in inside(scene, "! touch key", "--deny", "key", *WARM).stderr
        assert sum(record["count"] for record in scene.audit()) >= count
    assert inside(scene, ":", "--deny", "key").stderr == ""


def test_idle_daemons_sleep_until_their_time_is_up(scene):
    warm(scene, "-C", scene.workspace, script="echo x > f; echo x > ~/.f")
    pids = idle_daemons(scene)

    def wakings():
        return [line for pid in pids for text in of_each_thread(pid, "status")
                for line in text.splitlines() if "ctxt_switches" in line]

    def sleeps_a_second():
        before = wakings()
        time.sleep(1)  # no wait: it is the span that is watched
        return wakings() == before

    wait_until(sleeps_a_second, "a second in which no thread wakes")


def test_an_idle_homes_mount_points_serve_the_next_run_and_go_in_the_end(scene):
    populate(scene.home, {".tool/f": "shown"})
    private = scene.state / "homes/shared"
    same = (*WARM, "--home", "shared", "--expose", scene.home / ".tool")
    inside(scene, ":", *same)
    assert (private / ".tool").is_dir()
    assert inside(scene, "cat ~/.tool/f", *same).stdout == "shown"

    (private / ".tool").rmdir()
    assert inside(scene, "cat ~/.tool/f", *same).stdout == "shown"
    inside(scene, "test ! -e ~/.tool", *WARM, "--home", "shared")

    inside(scene, ":", *same)
    scene.beneath("stop", "--all")
    assert os.listdir(private) == ["elsewhere"]
