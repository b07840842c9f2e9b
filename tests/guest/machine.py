"""What takes systemd, Yama or a real boot. These change the machine, so only tests/guest/run names
this file. It runs them in order, as a logged-in user who has sudo."""

import json
import os
import pathlib
import re

import pytest

from harness import BENEATH, REPO, Link, populate, wait_until
from logged_in import views_of

HOG = "dd if=/dev/zero of=/dev/null bs=1500M count=1"
MEMORY = "memory ran out"
TASKS = "TasksMax"


def in_scope(scene, limit, *command, **keywords):
    return scene.run("systemd-run", "--user", "--scope", "--quiet", "-p", limit, BENEATH, *command,
                     **keywords)


def recipe(scene, script):
    """The page's command as it is printed, with a `make test` that runs this script."""
    populate(scene.workspace, {"Makefile": "test:\n\t@sh -e script\n", "script": script})
    return re.search(r"```sh\n(.*?)```", (REPO / "docs/systemd.md").read_text(), re.DOTALL)[1]


def test_a_view_from_fstab_is_listed_and_logs(scene):
    wait_until(lambda: os.path.ismount("/mnt/project"))
    scene.run("sudo", "systemctl", "start", "systemd-tmpfiles-clean")
    assert not list(pathlib.Path("/tmp").glob("beneath*"))
    scene.sh("echo x >/mnt/project/f; ! echo x >/mnt/project/out")
    listed, = json.loads(scene.run("sudo", BENEATH, "list", "--json").stdout)["mounts"]
    assert listed["view"] == "/mnt/project"
    wait_until(lambda: "outward-link" in scene.run("sudo", BENEATH, "log", "--json", "-C",
                                                   "/srv/project").stdout)


def test_the_recipe_limits_memory(login):
    said = login.sh(recipe(login, f"""
        {HOG} || echo killed
        head -c 300M /dev/zero >/tmp/full || echo full
        touch alive; false"""), status=2, timeout=300)
    assert said.stdout == "killed\nfull\n" and (login.workspace / "alive").exists()
    assert MEMORY in said.stderr and "daemon" not in said.stderr


def test_the_recipe_limits_processes(login):
    said = login.sh(recipe(login, "for n in $(seq 200); do sleep 1000 & done"), status=2)
    assert TASKS in said.stderr and MEMORY not in said.stderr


def test_the_recipe_limits_cpu_and_cannot_be_lifted(login):
    process = login.start("sh", "-c", recipe(login, """
        group=$(cut -d: -f3 /proc/self/cgroup)
        if echo max >/sys/fs/cgroup$group/memory.max; then exit 1; fi
        if systemctl --user set-property ${group##*/} MemoryMax=infinity; then exit 1; fi
        echo $group >new; mv new group
        until test -e done; do :; done"""))
    wait_until((login.workspace / "group").exists, timeout=100)
    group = pathlib.Path("/sys/fs/cgroup" + (login.workspace / "group").read_text().strip())
    assert (group / "cpu.max").read_text() == "50000 100000\n"
    assert (group / "memory.max").read_text() == f"{1 << 30}\n"
    wait_until(lambda: "nr_throttled 0\n" not in (group / "cpu.stat").read_text())
    (login.workspace / "done").touch()
    assert process.wait(100) == 0


def test_a_scope_that_systemd_stops_for_memory_is_explained(login):
    said = in_scope(login, "MemoryMax=100M", "run", "--", "sh", "-c",
                    f"trap '' TERM; {HOG}; sleep 1000", status=125)
    assert MEMORY in said.stderr


@pytest.mark.parametrize("tasks", [1, 4, 12])
def test_too_few_tasks_are_named(login, tasks):
    said = in_scope(login, f"TasksMax={tasks}", "run", "--", "true", status=125).stderr
    assert TASKS in said and "directory" not in said


def test_the_tasks_that_the_page_allows_for_are_enough(login):
    in_scope(login, "TasksMax=32", "run", "--allow-host", "example.invalid", "--", "touch", "f")


def test_sudo_is_told_whose_project_it_is(scene):
    said = scene.run("sudo", BENEATH, "run", "--", "touch", "f", status=1).stderr
    advice = re.search(r"as that user: (.*) \.\.\.", said)[1]
    scene.run("sudo", *advice.split(), "--", "touch", "f")


def test_the_user_unit_keeps_a_view_mounted(login):
    project = populate(login.home / "project", {"out": Link(login.home / "outside")})
    unit = "beneath@" + login.run("systemd-escape", "--path", project).stdout.strip()
    page = (REPO / "docs/install.md").read_text()
    try:
        login.sh(re.search(r"```sh\n(systemctl --user .*?)```", page, re.DOTALL)[1])
        view, = views_of(login, project)
        login.sh("echo x >made; ! echo x >out || exit 1; ! echo x >../above", cwd=view)
    finally:
        login.run("systemctl", "--user", "disable", "--now", unit)
    assert (project / "made").exists() and not (login.home / "outside").exists()
    assert not views_of(login, project)
    login.sh("echo x >out", cwd=project)
    assert (login.home / "outside").exists()


@pytest.mark.parametrize("scope", [0, 1, 2, 3])  # last, since only a reboot lowers 3
def test_what_is_said_of_yama_is_so(scene, scope):
    tools = populate(scene.dir / "tools", {"f": "text"})
    populate(scene.workspace, {"out": Link(tools / "f")})
    scene.run("sudo", "sysctl", f"kernel.yama.ptrace_scope={scope}")
    why = scene.beneath("why", "out").stdout

    view = scene.mount("--follow", tools)
    follows = view.run("stat", "-L", "out", status=None).returncode == 0
    assert follows == (scope == 0) == ("mount --follow" in why)
    assert follows != ("--follow has no effect" in view.stderr)

    reads = scene.beneath("run", "--expose", tools, "--", "cat", "out", status=None).returncode == 0
    assert reads == (scope < 3) == ("run --expose" in why)
    assert reads != ("`beneath run` either" in scene.beneath("doctor").stdout)
    scene.beneath("run", "--", "flock", "lock", "true")
