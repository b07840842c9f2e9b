"""What beneath says on a machine with limits, Yama or AppArmor. Their files are stood in for here;
tests/guest/machine.py has the real limits and the real Yama."""

import os
import shutil

import pytest

from harness import BENEATH, Link, need, populate

AS_ROOT = ["unshare", "--map-root-user", "--mount"]
AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"]


def showing(scene, directory, files):
    """The start of a command line under which `directory` holds only these files."""
    stand_in = populate(scene.new_path("stand-in"), files)
    return [*AS_ROOT, "sh", "-ec", f'mount --bind {stand_in} {directory}; exec "$@"', "sh"]


def with_profiles(scene, *names):
    return showing(scene, "/etc", {f"apparmor.d/{name}": "" for name in ("other", *names)})


def test_under_yama_3_nothing_is_promised_of_run(scene):
    populate(scene.workspace, {"out": Link("/etc/passwd")})
    wrap = showing(scene, "/proc/sys/kernel", {"yama/ptrace_scope": "3\n"})
    assert "under `beneath run` either" in scene.run(*wrap, BENEATH, "doctor", status=None).stdout
    why = scene.run(*wrap, BENEATH, "why", "out").stdout
    assert "reboot" in why and "--follow" not in why and "--expose DIR" not in why


def test_why_advises_no_follow_where_callers_cannot_be_read(scene):
    populate(scene.workspace, {"out": Link("/etc/passwd")})
    # No process may look into one whose program it cannot read; `env` sheds unshare's capabilities.
    program = scene.dir / "beneath"
    shutil.copy(BENEATH, program)
    program.chmod(0o111)
    why = scene.run(*AS_USER, "env", program, "why", "out").stdout
    assert "run --expose" in why and "ptrace_scope=0" in why and "--follow" not in why


@pytest.mark.parametrize("loaded, elsewhere, advice", [
    (False, False, "apt install apparmor-profiles"),
    (True, False, "Load bubblewrap's profile"),
    (True, True, "covers only /usr/bin/bwrap"),
])
def test_the_advice_for_apparmor_fits_the_bubblewrap(scene, loaded, elsewhere, advice):
    refusing = populate(scene.dir / "bin", {
        "bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"})
    (refusing / "bwrap").chmod(0o755)
    said = scene.run(
        *with_profiles(scene, *["bwrap-userns-restrict"] * loaded),
        *showing(scene, "/proc/sys/kernel", {"apparmor_restrict_unprivileged_userns": "1\n"}),
        "sh", "-ec", f'mount --bind {refusing}/bwrap /usr/bin/bwrap; exec "$@"', "sh",
        *AS_USER, BENEATH, "doctor", status=1,
        env={"PATH": f"{refusing if elsewhere else '/usr/bin'}:{scene.env['PATH']}"}).stdout
    assert advice in said


@pytest.mark.parametrize("profiles", [[], ["fusermount3"]])
def test_a_refused_mount_names_the_profile_of_fusermount3(scene, profiles):
    # In a user namespace fusermount3 has no privileges, and so refuses.
    said = scene.run(*with_profiles(scene, *profiles), *AS_USER, BENEATH, "mount", ".", status=1)
    assert "cannot mount at" in said.stderr
    assert ("/etc/apparmor.d/local/fusermount3" in said.stderr) == bool(profiles)


@pytest.mark.needs_user
@pytest.mark.parametrize("command, status", [(["run", "--", "true"], 125), (["mount", "."], 1)])
def test_a_limit_on_processes_is_named(scene, command, status):
    said = scene.run(need("prlimit"), "--nproc=1", BENEATH, *command, status=status).stderr
    assert "`ulimit -u`" in said and "directory" not in said and "ptrace" not in said


def test_a_run_that_fails_says_what_its_cgroup_met(scene):
    with open("/proc/self/cgroup") as groups:
        group = next(line[3:].strip() for line in groups if line.startswith("0::"))
    events = scene.workspace / group.lstrip("/")
    populate(events, {"memory.events": "oom 1\noom_kill 1\n", "pids.events": "max 1\n"})

    def said(script, status):
        return scene.run(*AS_ROOT, "sh", "-ec", 'mount --bind . /sys/fs/cgroup; exec "$@"', "sh",
                         BENEATH, "run", "--", "sh", "-c", script, events, status=status).stderr

    assert said("false", 1) == ""
    assert said('echo oom_kill 2 >"$0/memory.events"', 0) == ""
    assert "MemoryMax" in said('echo oom_kill 3 >"$0/memory.events"; false', 1)
    assert "TasksMax" in said('echo max 2 >"$0/pids.events"; false', 1)


@pytest.mark.needs_root
@pytest.mark.parametrize("options", [[], ["--draft", "d"]])
def test_root_is_told_why_it_cannot_write_a_users_project(scene, beneath, options):
    os.chown(scene.workspace, 61234, 61234)
    scene.workspace.chmod(0o775)
    assert "sudo -u '#61234' beneath run" in beneath("run", *options, "--", "touch", "f",
                                                     status=1).stderr
    assert beneath("run", "--read-only", "--", "true").stderr == ""
    os.chown(scene.workspace, 61234, 0)
    assert "belongs to" not in beneath("run", *options, "--", "touch", "f").stderr


def test_a_runtime_directory_that_a_group_can_write_is_not_used(scene, beneath):
    scene.runtime.chmod(0o770)
    beneath("list")
    assert not os.listdir(scene.runtime)
