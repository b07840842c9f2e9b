"""`beneath run` typed at an interactive shell."""

import pytest

from harness import populate, wait_until
from sandboxed import Shell, assert_nothing_left, await_parking
from terminal import Terminal

INNER = "beneath run --env PS1=inner\\>\\  -- bash --norc -i\n"


@pytest.fixture
def terminal(scene):
    made = Terminal(scene)
    yield made
    made.close()


@pytest.mark.parametrize("joins", [False, True], ids=["alone", "joined"])
def test_an_interactive_shell_has_job_control(scene, terminal, joins):
    if joins:
        Shell(scene)
        await_parking(scene)
    before = terminal.modes()
    terminal.type(INNER)
    assert "job control" not in terminal.expect("inner> ")
    terminal.type("tty; sh -c 'echo go$((1+1)); exec sleep 600'\n")
    terminal.expect("/dev/pts/0\r\ngo2")
    terminal.type("\x1a")
    terminal.expect("Stopped.*\ninner> ")
    terminal.type("kill -9 %1; sh -c 'echo go$((1+2)); exec sleep 600'\n")
    terminal.expect("go3")
    terminal.type("\x03")
    terminal.expect("inner> ")
    terminal.type("echo $? > status; exit 3\n")
    terminal.expect(terminal.PROMPT)
    assert "\n3\r" in terminal.command("echo $?")
    assert (scene.workspace / "status").read_text() == "130\n"
    assert terminal.modes() == before


def test_ctrl_c_reaches_a_command_that_traps_it(terminal):
    terminal.type("beneath run -- sh -c 'trap \"echo got$((1+1)); exit 5\" INT; "
                  "echo go$((1+1)); sleep 600 & wait'\n")
    terminal.expect("go2")
    terminal.type("\x03")
    terminal.expect(f"got2\r\n{terminal.PROMPT}")
    assert "\n5\r" in terminal.command("echo $?")


@pytest.mark.parametrize("pipe", ["", "| cat"], ids=["alone", "piped"])
def test_ctrl_c_ends_the_script_that_called_it(scene, terminal, pipe):
    populate(scene.workspace, {
        "script": f"beneath run -- sh -c 'echo going; exec sleep 600' {pipe}\ntouch went-on\n"})
    terminal.type("bash script\n")
    terminal.expect("going")
    terminal.type("\x03")
    terminal.expect(terminal.PROMPT)
    assert not (scene.workspace / "went-on").exists()


@pytest.mark.parametrize("launch", ["", "sh "], ids=["alone", "in a script"])
def test_ctrl_z_returns_to_the_outer_shell_and_fg_goes_on(scene, terminal, launch):
    line = "beneath run -- sh -c 'echo go$((1+1)); read word; echo got-$word'"
    populate(scene.workspace, {"script": line + "\n:\n"})
    terminal.type(f"{launch}script\n" if launch else line + "\n")
    terminal.expect("go2")
    terminal.type("\x1a")
    terminal.expect(f"(?s)Stopped.*{terminal.PROMPT}")
    assert not terminal.is_raw()
    terminal.type("fg\n")
    wait_until(terminal.is_raw)
    terminal.type("this\n")
    terminal.expect(f"got-this\r\n{terminal.PROMPT}")


def test_bg_continues_a_stopped_command_without_the_keyboard(scene, terminal):
    terminal.type("beneath run -- sh -c 'echo go$((1+1)); until test -e on; do :; done; "
                  "echo done$((1+1))'\n")
    terminal.expect("go2")
    terminal.type("\x1a")
    terminal.expect(f"(?s)Stopped.*{terminal.PROMPT}")
    terminal.command("bg")
    assert "\n42\r" in terminal.command("echo $((6 * 7))")
    (scene.workspace / "on").touch()
    terminal.expect("done2")
    assert not terminal.is_raw()


def test_a_background_job_runs_until_it_needs_the_keyboard(terminal):
    terminal.command("set -b")
    terminal.type("beneath run -- sh -c 'echo go$((1+1)); read word; echo got-$word' &\n")
    terminal.expect("(?s)go2.*Stopped")
    assert not terminal.is_raw()
    terminal.type("fg\n")
    wait_until(terminal.is_raw)
    terminal.type("this\n")
    terminal.expect("got-this")


def test_the_window_size_follows(terminal):
    terminal.type("beneath run -- sh -c 'trap \"stty size; exit\" WINCH; stty size; "
                  "sleep 600 & wait'\n")
    terminal.expect("24 80")
    terminal.resize(50, 132)
    terminal.expect("50 132")


def test_each_stream_is_a_terminal_only_if_it_was(scene, terminal):
    populate(scene.workspace, {
        "which": "for n in 0 1 2; do test -t $n && r=${r}t || r=${r}-; done; echo $r >> seen\n"})
    for redirection in ["", "< /dev/null", "| cat", "2> /dev/null"]:
        terminal.command(f"beneath run -- sh which {redirection}")
    assert (scene.workspace / "seen").read_text().split() == ["ttt", "-tt", "t-t", "tt-"]


def test_a_pipeline_keeps_the_keyboard_until_the_command_asks(scene, terminal):
    terminal.type("beneath run -- sh -c 'echo go$((1+1)) >&2; until test -e on; do sleep .01; done"
                  "; stty -echo; echo word$((1+1)) >&2; read word; echo got-$word' | cat\n")
    assert terminal.expect("go2\r*\n").endswith("go2\r\n")
    assert not terminal.is_raw()
    (scene.workspace / "on").touch()
    terminal.expect("word2")
    terminal.type("secret\n")
    assert terminal.expect(terminal.PROMPT) == f"\r\ngot-secret\r\n{terminal.PROMPT}"


def test_a_piped_command_that_only_polls_gets_its_line(terminal):
    terminal.type("beneath run -- python3 -uc 'import select; print(6 * 7); "
                  "select.select([0], [], []); print(input().upper())' | cat\n")
    terminal.expect("42")
    terminal.type("typed\n")
    terminal.expect("TYPED")


def test_all_output_arrives_before_the_closing_message(terminal):
    shown = terminal.command("beneath run -- sh -c 'touch ../f; seq 30000'")
    assert "".join(f"{n}\r\n" for n in range(1, 30001)) + "beneath: " in shown


def test_nothing_can_be_typed_into_the_terminal(scene, terminal):
    populate(scene.workspace, {"inject.py": """
import ctypes, errno, termios
libc = ctypes.CDLL(None, use_errno=True)
for request in termios.TIOCSTI, termios.TIOCSTI | 1 << 32:
    failed = libc.ioctl(0, ctypes.c_ulong(request), b"#")
    print("result", errno.errorcode[ctypes.get_errno()] if failed else "typed")
"""})
    assert terminal.command("beneath run -- python3 inject.py").count("result EPERM") == 2
    # Newer kernels can be set to refuse it to everybody, with EIO.
    assert "EPERM" not in terminal.command("python3 inject.py")


def test_a_hang_up_ends_it(scene, terminal):
    terminal.type(f"beneath run -- sh -c 'echo go$((1+1)); sleep 600; : {scene.dir}'\n")
    terminal.expect("go2")
    terminal.close()
    assert_nothing_left(scene)
