"""Checkpoints, what `history` and `diff --from` show of them, and the bounds on a history."""

import json
import os
import shutil

import pytest

from drafting import Draft, make_repository
from harness import BENEATH, Link, contents, populate, wait_until
from harness.faults import fill_disk, small_disk
from harness.files import opened
from rewinding import BOTH, NO_PAUSE, Story

pytestmark = pytest.mark.mount_suite


def changes(checkpoint):
    return {each["path"]: each["status"] for each in checkpoint["changes"]}


def noise(size):
    return f"head -c {size} /dev/urandom"


@BOTH
def test_runs_and_requests_make_checkpoints_only_of_changes(scene, workspace, name):
    populate(workspace, {"a": "a", "gone": "g"})
    story = Story(scene, name)
    story.sh("cat a; touch a; echo x > brief; rm brief")
    assert story.checkpoint("-m", "clean") == 0
    shell = story.shell()
    shell("sed -i s/a/b/ a")
    assert story.checkpoint("-m", "first") == story.checkpoint() == 1
    shell("rm gone; mkdir d; echo n > d/n")
    story.sh("true")
    shell("mv d e")
    shell.end()

    start, first, second, third = story.checkpoints()
    assert start["message"] == "clean"
    assert (first["message"], first["commands"], changes(first)) == ("first", ["sed"], {"a": "M"})
    assert (second["cause"], second["commands"]) == ("start", ["rm", "mkdir", "sh"])
    assert changes(second) == {"gone": "D", "d": "A", "d/n": "A"}
    assert (third["cause"], third["changes"][0]["renamed_from"]) == ("end", "d")
    told = [line.split(None, 3)[-1] if line[3] != " " else line.strip()
            for line in story.run("history").stdout.splitlines()[1:]]
    assert told == ['sed  "first"', "M a", "rm, mkdir, sh  (another run starts)", "A d/ (1 file)",
                    "D gone", "mv  (the run ends)", "R d/ -> e/"]


@BOTH
def test_a_pause_makes_a_checkpoint(scene, name):
    story = Story(scene, name)
    view = story.mount("--checkpoint-pause", "20")
    for number in (1, 2):
        (view / f"d{number}").mkdir()
        wait_until(lambda: len(story.checkpoints()) > number)
    assert [(each["cause"], changes(each)) for each in story.checkpoints()[1:]] == [
        ("pause", {"d1": "A"}), ("pause", {"d2": "A"})]


def test_names_and_messages_stay_text(scene):
    story = Story(scene)
    story.sh(r"""cp /bin/touch "/tmp/$(printf '\033[2J')"; /tmp/* "$(printf 'a\033b\n\377')" """)
    story.checkpoint("-m", "red\033[31m\n")
    for said in story.run("history"), story.run("rewind", "--to", 0):
        assert "\033" not in said.stdout + said.stderr and r"a\033b\n\377" in said.stdout
    assert story.checkpoints()[1]["changes"][0]["path_hex"] == b"a\033b\n\377".hex()


@BOTH
def test_diff_between_checkpoints_is_a_patch_and_takes_the_options(scene, workspace, name):
    populate(workspace, {"a": "1\n", "old": "o\n", "d/x": "x\n", ".gitignore": "*.o\n"})
    story = Story(scene, name)
    story.sh("echo 2 > a")
    copy = scene.new_path("copy")
    scene.sh('cp -a . "$1"; echo 2 > "$1/a"', copy)
    story.sh("echo 3 > a; mv old new; mv d e; ln -s a link; printf '\\0' > bin; echo o > a.o")
    story.sh("echo 4 > a; rm -r e link")

    def diff(*arguments, **keywords):
        return story.run("diff", "--from", 1, "--to", 2, *arguments, **keywords)

    patch = diff()
    assert "rename from old" in patch.stdout and "a.o: ignored" in patch.stderr
    scene.run("git", "apply", input=patch.stdout, cwd=copy)
    assert contents(copy) == {".gitignore": b"*.o\n", "a": b"3\n", "new": b"o\n", "e": None,
                              "e/x": b"x\n", "link": Link("a"), "bin": b"\0"}
    assert diff("--name-status", "a").stdout == "M\ta\n"
    assert "a.o" in diff("--all", "--name-status").stdout and "a |" in diff("--stat", "a").stdout
    assert json.loads(diff("--json").stdout)["draft"] == name
    diff("--exit-code", status=1)
    story.run("diff", "--from", 3, "--exit-code")
    assert "-1\n+4\n" in story.run("diff", "--from", 0, "a").stdout


def test_diff_of_recorded_runs_leaves_out_what_the_host_did(scene, workspace):
    populate(workspace, {"a": "1\n", "b": "1\n"})
    story = Story(scene)
    story.sh("echo 2 > a; echo new > c")
    populate(workspace, {"a": "host\n", "b": "host\n", "c": "host\n"})
    patch = story.run("diff", "--from", 0).stdout
    assert "-1\n+2\n" in patch and "+new\n" in patch and "host" not in patch


@pytest.mark.parametrize("arguments, status, words", [
    (["rewind"], 2, "--to N"), (["rewind", "--to", "x"], 2, "number"),
    (["rewind", "--to", "0"], 1, "--record"), (["rewind", "work", "--to", "7"], 1, "latest is 1"),
    (["rewind", "wrok", "--to", "0"], 1, "no wrok"), (["history", "wrok"], 1, "wrok"),
    (["rewind", "work", "--to", "0", "../a"], 2, "beneath"), (["diff", "--to", "1"], 2, "--from"),
    (["diff", "work", "--from", "1", "--to", "0"], 2, "before"),
    (["seed", "other", "--seed-at", "1"], 2, "--seed-from"),
    (["run", "--record", "--history-size", "0", "true"], 2, "--history-size")])
def test_a_wrong_call_names_the_cause(scene, arguments, status, words):
    Draft(scene).sh("touch a", options=NO_PAUSE)
    assert words in scene.beneath(*arguments, status=status).stderr


def test_the_agent_profiles_record(scene, workspace):
    for number, profile in enumerate(["claude", "codex", "gemini", "opencode", "aider"], 1):
        scene.beneath("run", "--profile", profile, "--", "mkdir", profile)
        assert Story(scene).checkpoint() == number
    scene.beneath("run", "--profile", "aider", "--no-record", "--", "mkdir", "unrecorded")
    Story(scene).rewind(0)
    assert contents(workspace) == {"unrecorded": None}


@BOTH
def test_a_sandbox_cannot_reach_the_history(scene, name):
    story = Story(scene, name)
    story.sh("echo 1 > a")
    program = shutil.copy(BENEATH, scene.workspace / "beneath")
    script = f"""
        export XDG_STATE_HOME={scene.state.parent} XDG_RUNTIME_DIR={scene.env['XDG_RUNTIME_DIR']}
        cat {story.dir}/log | grep -c checkpoint || true
        {program} rewind {name or ''} --to 0 a >/dev/null 2>&1 || true
        {program} history {name or ''} --clear 2>/dev/null || true"""
    assert story.sh(script).stdout == "0\n"
    assert "a" in story.tree() and changes(story.checkpoints()[1]) == {"a": "A"}
    assert scene.sh(script).stdout == "1\n"
    assert "a" not in story.tree() and story.checkpoints()[1]["cause"] == "cleared"


@BOTH
def test_hidden_and_denied_files_never_enter(scene, workspace, name):
    populate(workspace, {"d/.env": "HIDDEN-TEXT", "d/id.key": "DENIED-TEXT", "e/plain": "p"})
    rules = ("--hide", ".env", "--deny", "*.key")
    story = Story(scene, name)
    story.sh("echo PLAIN-TEXT > e/plain")
    story.sh("! echo x > d/id.key; mv d moved || true; rm -rf ./* || true", *rules)
    stored = b"".join(each.read_bytes() for each in story.dir.rglob("*") if each.is_file())
    assert b"PLAIN-TEXT" in stored
    assert not any(word in stored for word in (b"HIDDEN", b"DENIED", b".env", b"id.key"))
    assert "-TEXT" not in story.run("diff", "--from", 0, *rules).stdout
    story.rewind(0, *rules)
    assert {path: each["content"] for path, each in story.tree().items()} == {
        "d": None, "d/.env": b"HIDDEN-TEXT", "d/id.key": b"DENIED-TEXT", "e": None, "e/plain": b"p"}


@BOTH
def test_writing_a_lot_does_not_push_out_the_start_of_the_run(scene, name):
    story = Story(scene, name)
    story.sh(f"{noise(100_000)} > precious")
    start = story.tree()
    shell = story.shell("--history-size", "1M")
    shell("echo '*' > .gitignore; rm precious")
    for number in range(12):
        shell(f"mkdir -p d{number}; {noise(300_000)} > d{number}/big")
        story.checkpoint()
        shell(f"mv d{number} e{number}; rm -r e{number}")
    shell("rm .gitignore; " + noise(300_000) + " > big")
    for number in range(6):
        story.checkpoint()
        shell(f"{noise(300_000)} > big")
    shell.end()

    told = json.loads(story.run("history", "--json").stdout)
    assert told["size"] <= 1 << 20
    whole = [each["whole"] for each in told["checkpoints"]]
    assert whole[1] and not whole[2] and whole[-2]
    assert "not whole: the content of 1 file is not kept" in story.run("history").stdout
    assert story.stuck(2)["d0/big"] == "lost"
    story.rewind(1)
    assert story.tree() == start


def test_nor_does_making_very_many_changes(scene, workspace):
    populate(workspace, {"precious": os.urandom(20_000)})
    before = contents(workspace)
    story = Story(scene)
    assert story.sh("seq 600 | xargs touch; rm precious", "--history-size", "40K").stderr == ""
    story.rewind(0)
    assert contents(workspace) == before


def test_nor_does_writing_files_that_have_no_name_yet(scene, workspace):
    populate(workspace, {"precious": os.urandom(300_000)})
    story = Story(scene)
    view = story.mount("--history-size", "1M")
    for _ in range(5):
        with opened(view.path, os.O_TMPFILE | os.O_RDWR) as fd, opened(
                "/proc/self/fd", os.O_DIRECTORY) as descriptors:
            os.write(fd, os.urandom(300_000))
            os.link(str(fd), view / "named", src_dir_fd=descriptors, follow_symlinks=True)
        (view / "named").unlink()
    (view / "precious").unlink()
    assert story.rewind(0)["whole"]


@pytest.mark.needs_root
def test_history_leaves_half_of_the_disk_and_keeps_the_start_there_too(scene, workspace):
    populate(workspace, {"precious": os.urandom(500_000)})
    small_disk(scene, scene.state, "4m")
    story = Story(scene)
    view = story.mount()
    for _ in range(20):
        (view / "big").write_bytes(os.urandom(250_000))
        story.checkpoint()
    assert shutil.disk_usage(scene.state).free > 1_800_000
    (view / "precious").unlink()
    assert story.rewind(0)["whole"]


def test_the_oldest_goes_first_and_ignored_files_before_the_rest(scene, workspace):
    populate(workspace, {".gitignore": "*.o\n"})
    names = ["first", "second", "third.o", "fourth", "fifth"]
    populate(workspace, {each: os.urandom(300_000) for each in names})
    story = Story(scene)
    lost = []
    for each in names:
        assert story.sh(f"rm {each}", "--history-size", "1M").stderr == ""
        lost.append({each["path"] for each in story.rewind(0, "-n", "--partial")["left"]})
    assert lost == [set(), set(), set(), {"third.o"}, {"third.o", "first"}]


def test_ignored_files_give_way_within_a_run(scene, workspace):
    populate(workspace, {".gitignore": "*.o\n", "a.o": os.urandom(700_000),
                         "b": os.urandom(700_000)})
    story = Story(scene)
    assert "ignored files could not be kept" in story.sh("rm a.o b", "--history-size", "1M").stderr
    assert story.stuck(0) == {"a.o": "lost"}


def test_what_cannot_be_kept_is_told_and_never_passes_for_whole(scene, workspace):
    populate(workspace, {"big": os.urandom(2 << 20), "small": "s"})
    story = Story(scene)
    said = story.sh("rm big small", "--history-size", "1M").stderr
    assert "will not be whole" in said and "(big)" in said and "--history-size" in said
    assert story.stuck(0) == {"big": "lost"}
    assert "not kept in the history" in story.run("diff", "--from", 0, status=1).stderr
    result = story.rewind(0, "--partial")
    assert result["done"] and not result["whole"] and contents(workspace) == {"small": b"s"}


@pytest.mark.needs_root
@pytest.mark.parametrize("begun", [False, True])
def test_a_full_disk_under_the_history_is_told_and_leaves_a_gap(scene, workspace, begun):
    populate(workspace, {"a": "a"})
    small_disk(scene, scene.state, "1m")
    story = Story(scene)
    shell = story.shell()
    shell("mkdir first" if begun else ":")
    story.checkpoint()
    fill_disk(scene.state / "filler")
    shell("rm a; for i in $(seq 100); do mkdir d$i; done")
    assert "not in the history (No space left" in shell.end()
    (scene.state / "filler").unlink()
    story.sh("mkdir last")
    assert not story.checkpoints()[0]["whole"]
    assert "could not be recorded" in story.run("rewind", "--to", 0, status=1).stderr
    assert story.rewind(story.checkpoint() - 1)["whole"] and not (workspace / "last").exists()


def test_a_draft_run_without_history_leaves_a_gap(scene):
    story = Story(scene, "work")
    story.sh("mkdir a")
    view = story.mount("--history-size", "0")
    (view / "b").mkdir()
    assert "keeps no history" in story.run("checkpoint", status=1).stderr
    view.unmount()
    story.sh("mkdir c")
    assert story.stuck(1) == {}
    story.rewind(2)
    assert set(story.tree()) == {"a", "b"}
    story.rewind(0)
    assert story.tree() == {}


def test_a_rewind_says_if_it_cannot_be_taken_back(scene):
    story = Story(scene, "work")
    view = story.mount("--history-size", "100K")
    view.sh(f"{noise(200_000)} > big")
    assert "checkpoint 1 is no longer whole" in story.run("rewind", "--to", 0).stderr


def test_history_takes_nothing_from_the_quota(scene):
    story = Story(scene, "work")
    for _ in range(4):
        story.sh(f"{noise(700_000)} > big", "--quota", "1M")
    assert all(each["whole"] for each in story.checkpoints())
    assert json.loads(story.run("history", "--json").stdout)["size"] > 2_000_000
    story.sh(f"{noise(700_000)} > other", "--quota", "1M", status=1)


def test_old_history_expires(scene, workspace):
    populate(workspace, {"a": "OLD-TEXT"})
    story = Story(scene)
    story.sh("echo new > a")
    story.sh("echo newer > a")
    [line] = [each for each in (story.dir / "log").read_text().splitlines()
              if " checkpoint " in each and each.split()[3] == "1"]
    _, word, writer, number, time, cause = line.split()
    aged = f" {word} {writer} {number} {int(time) - 31 * 86400 * 10**9} {cause}"
    (story.dir / "log").write_text(
        (story.dir / "log").read_text().replace(line, f"{xxh32(aged.encode()):08x}{aged}"))
    for segment in (story.dir / "segments").iterdir():
        if b"OLD-TEXT" in segment.read_bytes():
            os.utime(segment, (0, 0))

    story.sh("mkdir d", "--history-days", "40")
    assert story.checkpoints()[0]["whole"]
    story.sh("rmdir d")
    assert [each["reachable"] for each in story.checkpoints()] == [False, True, True, True, True]
    assert not any(b"OLD-TEXT" in each.read_bytes() for each in story.dir.glob("segments/*"))
    assert "limit of size or age" in story.run("rewind", "--to", 0, status=1).stderr
    story.rewind(1)
    assert contents(workspace) == {"a": b"new\n"}


def xxh32(data):
    """The checksum of a line of at least 16 bytes."""
    primes = [0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1]

    def turn(value, bits):
        value &= 0xFFFFFFFF
        return (value << bits | value >> 32 - bits) & 0xFFFFFFFF

    words = [int.from_bytes(data[at:at + 4], "little") for at in range(0, len(data) - 3, 4)]
    lanes, striped = [primes[0] + primes[1], primes[1], 0, -primes[0]], len(words) // 4 * 4
    for at in range(striped):
        lanes[at % 4] = turn(lanes[at % 4] + words[at] * primes[1], 13) * primes[0]
    value = sum(map(turn, lanes, (1, 7, 12, 18))) + len(data)
    for word in words[striped:]:
        value = turn(value + word * primes[2], 17) * primes[3]
    for byte in data[len(words) * 4:]:
        value = turn(value + byte * primes[4], 11) * primes[0]
    for bits, factor in (15, primes[1]), (13, primes[2]), (16, 1):
        value &= 0xFFFFFFFF
        value = (value ^ value >> bits) * factor
    return value


def test_a_long_log_is_shortened_from_its_start(scene, workspace):
    story = Story(scene)
    for number in range(6):
        story.sh(f"for i in $(seq 20); do mkdir {number}-$i; done", "--history-size", "40K")
    first = story.checkpoints()[1]
    assert first["cause"] == "expired" and 1 < first["number"] < 6
    assert "can no longer be reached" in story.run("history").stdout
    story.rewind(first["number"])
    assert len(os.listdir(workspace)) == 20 * first["number"]


@BOTH
def test_a_history_can_be_deleted(scene, name):
    story = Story(scene, name)
    story.sh("echo SECRET > a")
    shell = story.shell()
    shell("rm a")
    assert "End it first" in story.run("history", "--clear", status=1).stderr
    shell.end()
    story.run("history", "--clear", "--dry-run")
    assert len(story.checkpoints()) == 3
    story.run("history", "--clear")
    assert not any(b"SECRET" in each.read_bytes() for each in story.dir.rglob("*")
                   if each.is_file())
    assert "was cleared" in story.run("rewind", "--to", 1, status=1).stderr
    story.sh("mkdir b")
    assert story.rewind(2)["checkpoint"] == 4 and story.tree() == {}


def test_a_history_of_another_version_is_refused_and_left(scene):
    story = Story(scene)
    story.sh("mkdir a")
    (story.dir / "log").write_text("beneath-history 2\n")
    for said in story.run("history", status=1), story.sh("mkdir b", status=125):
        assert "does not know" in said.stderr
    assert (story.dir / "log").read_text() == "beneath-history 2\n"


def test_a_damaged_line_is_a_gap(scene):
    make_repository(scene)
    story = Story(scene)
    story.sh("rm a")
    story.sh("rm b")
    log = story.dir / "log"
    log.write_text(log.read_text().replace("=a ", "=c ", 1))
    assert story.stuck(0) == {}
    assert story.rewind(1)["whole"]
