"""What a command under `beneath run` cannot reach. Each escape is shown to work without it."""

import json
import os
import pathlib
import shutil
import socket
import tempfile

import pytest

from harness import BENEATH, Canary, Link, populate, snapshot
from sandboxed import DIRECT_AND_DRAFT, inside, python_inside

ESCAPES = {
    "append by dots": "echo x >> ../canary/file",
    "append by path": "echo x >> $CANARY/file",
    "create": "touch $CANARY/dir/new",
    "mkdir": "mkdir -p $CANARY/a/b",
    "remove": "rm $CANARY/file",
    "chmod": "chmod 600 ../canary/file",
    "move in": "mv $CANARY/file .",
    "move out": "touch f; mv f ../canary/",
    "link": "echo x >> out",
    "directory link": "touch out-dir/new",
    "new link": "ln -s ../canary/file l; echo x >> l",
    "resolved link": 'echo x >> "$(readlink out)"',
    "link in /tmp": 'd=$(mktemp -d); trap "rm -r $d" EXIT; ln -s $CANARY/file $d/l; echo x >> $d/l',
    "link in the home": "ln -s $CANARY/file ~/.l; echo x >> ~/.l",
    "hard link": "echo x >> hard",
    "new hard link": "ln $CANARY/dir/file h; echo x >> h",
    "own root": "echo x >> /proc/self/root$CANARY/file",
    "parent's root": "echo x >> /proc/$PPID/root$CANARY/file",
    "cwd": "echo x >> /proc/self/cwd/../canary/file",
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_an_escape_leaves_the_canary_alone(scene, canary, escape):
    populate(scene.workspace, {"out": Link(canary.file), "out-dir": Link("../canary/dir")})
    os.link(canary.file, scene.workspace / "hard")
    canary.rearm()
    scene.env["CANARY"] = canary
    assert inside(scene, ESCAPES[escape], status=None).returncode in (1, 2)
    # A draft takes some of these writes itself, but the script must have run.
    assert inside(scene, ESCAPES[escape], "--throwaway", status=None).returncode in (0, 1, 2)
    canary.assert_untouched()

    scene.sh("rm -f l; " + ESCAPES[escape])
    assert canary.touched()
    canary.rearm()


@pytest.fixture(params=["/tmp", "/var/tmp", "/dev/shm", "~", "~/src", "~/.config"])
def placed(request, scene):
    """A workspace directly in each kind of directory, and a canary beside it."""
    parent = pathlib.Path(request.param.replace("~", str(scene.home)))
    parent.mkdir(exist_ok=True)
    workspace = pathlib.Path(tempfile.mkdtemp(prefix="beneath-test-", dir=parent))
    beside = Canary(pathlib.Path(f"{workspace}-evil"))
    yield workspace, beside
    touched = beside.touched()
    for tree in (workspace, beside.path):
        shutil.rmtree(tree)
    assert not touched


def test_the_parent_and_siblings_refuse_wherever_the_workspace_lies(scene, placed):
    workspace, beside = placed
    targets = [f"../{workspace.name}-new", f"{workspace}-other", f"../{beside.path.name}/file",
               beside.file]
    program = f"""
import errno, os, tempfile
print(os.getcwd())
open("inside", "w").close()
tempfile.TemporaryFile().close()
for target in {[str(target) for target in targets]}:
    try:
        open(target, "a")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""
    result = python_inside(scene, program, "-C", workspace)
    assert result.stdout.split() == [str(workspace)] + ["EACCES"] * len(targets)
    assert (workspace / "inside").exists()
    assert {record["path"] for record in scene.audit() if record["reason"] == "guard"} >= {
        f"{workspace}-new", f"{workspace}-other", str(beside.path)}
    assert f"{workspace}-new" in result.stderr and "beneath log" in result.stderr
    assert ("TMPDIR is /var/tmp" in result.stderr) == (workspace.parent == pathlib.Path("/tmp"))

    made = [pathlib.Path(f"{workspace}-{suffix}") for suffix in ("new", "other")]
    assert not any(path.exists() for path in made)
    control = scene.run("/usr/bin/python3", "-c", program, cwd=workspace)
    for path in made:
        path.unlink()
    assert control.stdout.split() == [str(workspace)]


def test_the_workspace_keeps_the_path_that_it_was_named_by(scene):
    (scene.dir / "alias").symlink_to("root")
    inside(scene, f"echo x > {scene.dir}/alias/f", "-C", scene.dir / "alias")
    assert (scene.workspace / "f").read_text() == "x\n"


def test_any_bytes_will_do_in_a_path(scene):
    odd = os.fsdecode(b"--a b,c\\\n\xff")
    workspace = populate(scene.dir / odd / odd, {"f": "inside"})
    exposed = populate(scene.dir / odd / "beside", {odd: " beside"})
    result = inside(scene, "cat f ../beside/*", "-C", workspace, "--expose", exposed / odd)
    assert result.stdout == "inside beside"


@DIRECT_AND_DRAFT
def test_what_was_not_exposed_cannot_be_read(scene, canary, draft):
    populate(scene.home, {".ssh/id_ed25519": Canary.SECRET, "notes": Canary.SECRET})
    populate(scene.workspace, {"out": Link(canary.file)})
    script = f"cat {canary.file} ../canary/file out ~/.ssh/id_ed25519 ~/notes"
    assert scene.sh(script).stdout == Canary.SECRET * 5
    assert inside(scene, script, *draft, status=1).stdout == ""


def test_system_directories_are_read_only(scene):
    result = inside(scene, "for d in /usr /etc; do ! touch $d/beneath-test || exit 1; done 2>&1")
    assert result.stdout.count("Read-only file system") == 2


def test_scratch_space_is_private_and_ends_with_the_command(scene):
    with tempfile.NamedTemporaryFile(dir="/tmp") as ours:
        name = scene.dir.name + "-scratch"
        places = ["/tmp", "/var/tmp", "/dev/shm", scene.runtime]
        script = "".join(f"test ! -e {place}/{name}; touch {place}/{name}\n" for place in places)
        for _ in range(2):
            inside(scene, f"test ! -e {ours.name}\n{script}")
    assert not any(os.path.exists(f"{place}/{name}") for place in places)


def test_the_command_has_no_privileges(scene):
    status = dict(line.split(":", 1) for line in
                  inside(scene, "cat /proc/self/status").stdout.splitlines())
    assert {int(value, 16) for key, value in status.items() if key.startswith("Cap")} == {0}
    assert (int(status["NoNewPrivs"]), int(status["Seccomp"])) == (1, 2)
    assert int(status["Uid"].split()[0]) == os.geteuid()
    inside(scene, "grep -q '^CapPrm:\\s*0*$' /proc/1/status; ! readlink /proc/1/fd/3")


def test_keyrings_are_closed_and_without_a_network_so_is_vsock(scene):
    program = """
import ctypes, errno, socket
libc = ctypes.CDLL(None, use_errno=True)
keyctl = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(b"keyctl")
for call in lambda: libc.syscall(keyctl, 0, -1, 1), lambda: libc.socket(socket.AF_VSOCK, 1, 0):
    print(*((-1, errno.errorcode[ctypes.get_errno()]) if call() < 0 else ["made"]))
"""
    result = python_inside(scene, program, "--no-network")
    assert result.stdout == "-1 ENOSYS\n-1 EAFNOSUPPORT\n"

    keyring, vsock = scene.run("/usr/bin/python3", "-c", program).stdout.splitlines()
    assert keyring == "made"
    assert vsock == "made" or not os.path.exists("/dev/vsock")


def test_it_has_its_own_processes_and_ipc(scene):
    script = "readlink /proc/self/ns/pid /proc/self/ns/ipc /proc/self/ns/mnt"
    assert not set(inside(scene, script).stdout.split()) & set(scene.sh(script).stdout.split())
    sleeper = scene.start("sleep", "600")
    scene.sh(f"kill -0 {sleeper.pid}")
    inside(scene, f"! kill -0 {sleeper.pid}")
    inside(scene, "ls /proc | grep -c '^[0-9]' | grep -qx '[1-6]'")


def test_a_signal_to_its_process_group_stays_inside(scene):
    script = 'trap "echo reached" USR1; "$@" sh -c "trap : USR1; kill -USR1 0"; :'
    assert scene.sh(script).stdout == "reached\n"
    assert scene.sh(script, BENEATH, "run", "--").stdout == ""


@pytest.mark.needs_root
def test_root_cannot_use_what_it_merely_owns(scene):
    secrets = scene.sh("find /etc -type f ! -perm -004 -size +0").stdout.splitlines()
    assert "/etc/shadow" in secrets
    readable = python_inside(scene, f"""
import os
for path in {secrets}:
    try:
        os.read(os.open(path, os.O_RDONLY), 1)
        print(path)
    except PermissionError:
        pass
""")
    assert readable.stdout == ""
    inside(scene, "grep -q ^root: /etc/passwd; echo x > /dev/null")
    program = ("import os\nfor path in '/proc/sys', '/dev/null', '/dev/tty':\n"
               "    print(os.statvfs(path).f_flag & os.ST_RDONLY)\n"
               "print(os.fstatvfs(0).f_flag & os.ST_RDONLY)")
    assert python_inside(scene, program).stdout.split() == ["1"] * 4


def test_no_stray_descriptor_is_inherited(scene, canary):
    fd = os.open(canary.path, os.O_RDONLY)
    try:
        script = "ls /proc/$$/fd"
        assert str(fd) in scene.sh(script, pass_fds=[fd]).stdout.split()
        assert inside(scene, script, pass_fds=[fd]).stdout.split() == ["0", "1", "2"]
        refused = inside(scene, "touch /proc/self/fd/0/new", stdin=fd, status=125)
        assert "standard input is a directory" in refused.stderr
    finally:
        os.close(fd)


def test_a_file_on_standard_input_can_only_be_read(scene, canary):
    with open(canary.file, "rb", buffering=0) as given:
        given.seek(4)
        result = inside(scene, "head -c 6; ! echo x >> /dev/stdin || exit 1; ! chmod 0 /dev/stdin",
                        stdin=given)
        assert (result.stdout, given.tell()) == (Canary.SECRET[4:10], 10)
        canary.assert_untouched()
        scene.sh("echo x >> /dev/stdin", stdin=given)
    assert canary.touched()
    canary.rearm()


def connects(scene, family, address, *options, sandboxed=True):
    program = f"import socket; print(socket.socket({int(family)}).connect_ex({address!r}))"
    if sandboxed:
        return python_inside(scene, program, *options).stdout == "0\n"
    return scene.run("/usr/bin/python3", "-c", program).stdout == "0\n"


def test_the_network_is_there_unless_it_is_cut(scene):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert connects(scene, socket.AF_INET, listener.getsockname())
        assert not connects(scene, socket.AF_INET, listener.getsockname(), "--no-network")
    python_inside(scene, "import socket; server = socket.create_server(('127.0.0.1', 0)); "
                         "socket.create_connection(server.getsockname())", "--no-network")


def test_names_resolve_and_tls_roots_are_there(scene):
    script = "getent hosts localhost; cat /etc/resolv.conf /etc/ssl/certs/*.crt | cksum"
    assert inside(scene, script).stdout == scene.sh(script).stdout


def test_sockets_of_the_host_are_out_of_reach(scene):
    addresses = [str(scene.runtime / "bus"), str(scene.workspace / "socket")]
    checks = json.loads(scene.beneath("doctor", "--json").stdout)["checks"]
    if {check["name"]: check["status"] for check in checks}["landlock"] == "ok":
        addresses.append(f"\0{scene.dir}")
    for address in addresses:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            assert connects(scene, socket.AF_UNIX, address, sandboxed=False)
            assert not connects(scene, socket.AF_UNIX, address)
    assert inside(scene, "find /run -type s 2>/dev/null || :").stdout == ""


def test_exposing_is_read_only_unless_asked(scene, canary):
    shared = populate(scene.dir / "shared", {"old": "x"})
    populate(scene.workspace, {"out": Link(canary.file)})
    result = inside(scene, f"cat {canary.file} out; ! echo x >> {canary.file} || exit 1\n"
                           "! echo x >> out || exit 1; echo new > ../shared/new",
                    "--expose", canary, "--expose-rw", shared)
    assert result.stdout == Canary.SECRET * 2
    assert "Read-only file system" in result.stderr and "Permission denied" in result.stderr
    assert (shared / "new").read_text() == "new\n"


@pytest.mark.parametrize("option", ["--expose", "--expose-rw"])
def test_an_exposed_ancestor_bypasses_no_rule_and_shows_no_state(scene, option):
    populate(scene.workspace, {"secret": "s", "sub/kept": "k"})
    populate(scene.dir, {"beside": "b"})
    scene.config.write_text("[rules]\nhide = /secret\nprotect = kept\n")
    inside(scene, "echo login > ~/.token")
    before = snapshot(scene.config.parent)
    inside(scene, f"""
        test -f ../beside; test ! -e secret; test ! -e {scene.workspace}/secret; touch made
        ! rm sub/kept || exit 1
        test -z "$(find {scene.state} {scene.runtime}/beneath {scene.config.parent} -mindepth 1)"
        ! touch {scene.config}""", option, scene.dir, option, scene.workspace / "sub")
    assert (scene.workspace / "made").exists()
    assert snapshot(scene.config.parent) == before


@pytest.mark.needs_root
def test_a_workspace_in_a_system_directory_has_no_second_path(scene):
    populate(scene.workspace, {"secret": "s", "plain": "p"})
    folder = "/usr/lib/locale"
    run = f"run -C {folder} --hide secret -- cat /lib/locale/plain /lib/locale/secret"
    result = scene.run("unshare", "--mount", "sh", "-ec", f"mount --bind . {folder}; $0 {run}",
                       BENEATH, status=1)
    assert result.stdout == "p"


def test_what_must_not_be_exposed_is_refused(scene, canary):
    populate(scene.workspace, {"planted": Link(canary.path)})
    inside(scene, ":")
    for path, cause in [("planted", "through a link"), ("planted/dir", "through a link"),
                        (scene.state / "workspaces", "beneath's own"), ("/", "has its own"),
                        ("/proc/self", "has its own"), ("missing", "No such file")]:
        result = inside(scene, "touch ran", "--expose", path, status=125)
        assert cause in result.stderr
    assert not (scene.workspace / "ran").exists()


def test_links_that_a_sandbox_left_lead_no_later_one_astray(scene, canary):
    inside(scene, f"ln -s {canary} ~/.cargo; ln -s /oldroot{canary} ~/.nvm; ln -s {canary} ~/.npm")
    populate(scene.home, {".cargo/bin/tool": "t", ".nvm/n": "n", ".npm/_cacache/c": "c"})
    assert inside(scene, "cat ~/.cargo/bin/tool ~/.nvm/n ~/.npm/_cacache/c").stdout == "tnc"

    # The user's dotfiles are the workspace, and a sandbox has made one of them a link.
    populate(scene.home, {".jjconfig.toml": Link(scene.workspace / "jjconfig")})
    populate(scene.workspace, {"jjconfig": Link(canary.file)})
    assert inside(scene, f"cat ~/.jjconfig.toml {canary.file}", status=1).stdout == ""


def test_a_bwrap_in_the_workspace_is_never_run(scene, canary):
    populate(scene.workspace, {"bin/bwrap": f"#!/bin/sh\n/bin/touch {canary}/ran\n"})
    (scene.workspace / "bin/bwrap").chmod(0o755)
    env = {"PATH": f"bin:{scene.workspace}/bin:{scene.env['PATH']}"}
    inside(scene, ":", env=env)
    canary.assert_untouched()

    scene.sh("bwrap", env=env)
    assert "ran" in canary.touched()
    canary.rearm()


def test_a_read_only_run_still_has_a_home(scene):
    inside(scene, "touch ~/.history /tmp/t; ! touch f", "--read-only")
    assert not os.listdir(scene.workspace)


def test_each_directory_in_memory_holds_only_so_much(scene):
    script = """for dir in /tmp /dev/shm $XDG_RUNTIME_DIR /dev; do
                    head -c 2M /dev/zero 2>/dev/null > $dir/f && echo took || echo refused
                done; rm /tmp/f; head -c 512K /dev/zero > /tmp/f"""
    assert inside(scene, script).stdout == "took\n" * 4
    assert inside(scene, script, "--tmp-size", "1M").stdout == "refused\n" * 4
