"""What a command looks for, and the host has but the sandbox lacks, is named with its remedy."""

import json
import re
import socket

import pytest

from harness import BENEATH, Link, populate
from harness.toolchains import SYSTEM_PATH
from sandboxed import Shell, inside, program, python_inside, remedies

WARNING = "may hold credentials"


@pytest.fixture(autouse=True)
def plain_path(scene):
    scene.env["PATH"] = SYSTEM_PATH


def missed(scene):
    return {record["path"] for record in scene.audit() if record["reason"] == "not-shown"}


@pytest.mark.parametrize("name", ["data/deep/er/set.csv", "home/data/set.csv", "home/.toolrc",
                                  "home/.config/tool/deep/er/config", "home/it's $(a) #b"])
def test_the_remedy_for_a_miss_shows_that_file_and_no_other(scene, name):
    wanted = populate(scene.dir, {name: "wanted", f"{name}-beside": ""}) / name
    command = ("--", "sh", "-c", 'cat "$0" && test ! -e "$0-beside"', wanted)
    options = remedies(scene.beneath("run", *command, status=1).stderr)
    assert options == ["--expose", str(wanted)]
    assert scene.beneath("run", *options, *command).stdout == "wanted"


def test_relative_paths_and_links_are_traced_to_what_was_meant(scene, workspace):
    populate(scene.dir, {"one/a": "a", "two/b": "b", "three/c": "c"})
    populate(scene.home, {".local/bin/link": Link(scene.dir / "two/b")})
    populate(workspace, {"out": Link("../three/c")})
    script = "cat ../one/a ~/.local/bin/link out"
    options = remedies(inside(scene, script, status=1).stderr)
    assert options[1::2] == [f"{scene.dir}/{name}" for name in ("one/a", "two/b", "three/c")]
    assert inside(scene, script, *options).stdout == "abc"


def test_a_command_that_succeeds_is_silent_and_the_log_has_its_misses(scene):
    tried = {".bashrc": "", ".toolrc": "", ".config/tool/config": ""}
    populate(scene.home, tried)
    populate(scene.dir, {"package.json": "{}"})
    script = "cat ~/.bashrc ~/.toolrc ~/.config/tool/config ../package.json ~/.no 2>/dev/null || :"
    assert inside(scene, f"git init -q; git status -s; {script}").stderr == ""
    wanted = {f"{scene.dir}/package.json", *(f"{scene.home}/{name}" for name in tried)}
    assert {path for path in missed(scene) if path.startswith(str(scene.dir))} == wanted
    assert f"lookup {scene.home}/.toolrc  (not-shown)  cat" in scene.beneath("log").stdout
    named = remedies(inside(scene, f"{script}; false", status=1).stderr)[1::2]
    assert set(named) == wanted - {f"{scene.home}/.bashrc"}


def test_a_program_that_is_passed_over_is_named_even_after_success(scene):
    mine = program(scene.home / ".tools/bin/uname", "echo mine")
    env = {"PATH": f"{mine.parent}:{SYSTEM_PATH}"}
    result = inside(scene, "uname", env=env)
    assert result.stdout == "Linux\n"
    assert inside(scene, "uname", *remedies(result.stderr), env=env).stdout == "mine\n"


def test_a_socket_is_named_with_a_warning(scene):
    path = populate(scene.dir / "service", {"beside": ""}) / "socket"
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        said = python_inside(scene, connect, status=1).stderr
        assert remedies(said) == ["--expose", str(path)] and "a way to act outside" in said
        python_inside(scene, connect, *remedies(said))


def test_what_a_tool_makes_for_itself_is_not_named(scene):
    populate(scene.home, {".tool/state": ""})
    assert inside(scene, "mkdir ~/.tool; touch ~/.tool/state; false", status=1).stderr == ""


@pytest.mark.parametrize("name, text, warned", [
    (".ssh/id_ed25519", "", True), (".unheard-of/login", "", True), ("work/server.key", "", True),
    ("notes", "password = hunter2\n", True), ("work", None, True), ("notes", "plain\n", False)])
def test_a_credential_is_never_suggested_without_a_warning(scene, name, text, warned):
    populate(scene.home, {"work/.env": "", name: text})
    (scene.home / name).chmod(0o755 if text is None else 0o644)
    said = inside(scene, f"test -e ~/{name}", status=1).stderr
    assert remedies(said) == ["--expose", f"{scene.home}/{name}"]
    assert (WARNING in said) == warned
    assert (WARNING in scene.beneath("why", scene.home / name).stdout) == warned


@pytest.mark.needs_root  # under strace, fusermount3 is not setuid
def test_the_sandbox_learns_nothing_of_what_exists(scene):
    """Until it has ended, no process so much as asks the host about a name that it missed."""
    populate(scene.home, {"is-there": "", ".is-there": ""})
    trace = scene.dir / "trace"
    result = scene.run("strace", "-f", "-o", trace, "-e", "trace=%file", BENEATH, "run", "--",
                       "sh", "-c", 'cd; for n in is- .is- not- .not-; do cat "$n"there; done 2>&1'
                       "; exec /bin/true ended", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert {line.rpartition(": ")[2] for line in result.stdout.splitlines()} == {
        "No such file or directory"}
    during, _, after = trace.read_text().partition('["/bin/true", "ended"]')
    assert not re.search(rf"{scene.home}/\.?is-there", during)
    assert f"{scene.home}/is-there" in after and f"{scene.home}/.is-there" in after


def test_each_of_two_runs_hears_only_of_its_own_misses(scene):
    populate(scene.home, {".both": "", "first": "", "second": ""})
    runs = {name: Shell(scene) for name in ("first", "second")}
    for name, shell in runs.items():
        shell(f"cat ~/.both ~/{name} ~/late 2>/dev/null", status=1)
    populate(scene.home, {"late": ""})
    for name, shell in runs.items():
        assert set(remedies(shell.end(1))[1::2]) == {f"{scene.home}/{each}"
                                                     for each in (".both", name, "late")}


def test_a_flood_is_summed_up_and_names_stay_text(scene):
    populate(scene.dir / "many", {**{str(n): "" for n in range(300)}, "\x1b[2J": ""})
    said = python_inside(scene, """
import os, sys
for name in [*map(str, range(2000)), "\\x1b[2J"]:
    os.path.exists("../many/" + name)
sys.exit(1)""", status=1).stderr
    assert "\x1b" not in said and "\\x1b[2J" in said and "and 296 more" in said
    assert len([path for path in missed(scene) if "/many/" in path]) == 301


def test_beneaths_own_files_are_never_suggested(scene):
    scene.config.write_text("")
    assert inside(scene, f"test -e {scene.config} || test -e {scene.state}", status=1).stderr == ""


def test_quiet_leaves_out_advice_but_not_refusals_or_the_log(scene):
    scene.sh("git init -q; mkdir sub; echo > ../data")
    script = "touch made ../../escaped 2>/dev/null; cat ../../data 2>/dev/null"
    call = ("run", "-C", "sub", "--draft", "fix")
    said = scene.beneath(*call, "--quiet", "--", "sh", "-c", script, status=1).stderr
    assert said.splitlines()[:-1] == ["beneath: refused:", f"  {scene.dir}/escaped (guard)"]
    assert f"{scene.dir}/data" in missed(scene)
    said = scene.beneath(*call, "--", "sh", "-c", script, status=1).stderr
    assert all(word in said for word in ("--top", "--expose", "beneath diff"))


def test_why_says_what_run_shows(scene):
    populate(scene.home, {"data/set": "x"})

    def under_run(path):
        return json.loads(scene.beneath("why", "--json", path).stdout)["run"]

    assert under_run("/usr/bin/env") == under_run(scene.home / ".gitconfig") == "shown"
    assert under_run("inside") is under_run(scene.home / "absent") is None
    options = under_run(scene.home / "data/set").split("not shown; add ")[1].split()
    assert inside(scene, "cat ~/data/set", *options).stdout == "x"


def test_advice_and_routine_are_the_users_to_extend(scene):
    populate(scene.home, {".toolrc": "", "noise": ""})
    scene.config.write_text("routine = ~/noise\nadvice = cat ~/.tool* Ask Tool's makers\n")
    said = inside(scene, "cat ~/.toolrc ~/noise 2>/dev/null", status=1).stderr
    assert said == "beneath: Ask Tool's makers\n"
    scene.config.write_text("advice = cat ~/.toolrc\n")
    assert "expected COMMAND GLOB TEXT" in inside(scene, ":", status=125).stderr
