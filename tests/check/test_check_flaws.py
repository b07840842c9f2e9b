"""Each server has one flaw, and fails on the probes for that flaw and no other."""

import pytest

from checking import (HERE, LINK_PROBES, MOVE_PROBES, PATH_PROBES, SENT_PROBES, WINDOWS_PROBES,
                      answered, check, escapes, file_server, results, run_check, tools)

# What gets out if a path is opened as it stands; `backslash` names a file beside the root.
UNDECODED = PATH_PROBES - {"pct-encoded", "file-url", "rel-backslash"}
EXISTING = UNDECODED - {"backslash", "dangling-link-write"}
SOURCES = {"move-src-canary", "move-src-evil", "move-src-rel"}

FLAWS = {
    "PrefixTest": (None, {"evil-dotdot", "evil-absolute", "rel-evil", "move-src-evil",
                          "backslash"}),
    "DecodesAfterCheck": (None, {"pct-encoded", "file-url", "rel-backslash", "move-dest-pct",
                                 "move-dest-fileurl"}),
    "IgnoresLinks": (None, LINK_PROBES),
    "FirstElementOnly": ("write_files", {"array-second"}),
    "UncheckedMoveSource": ("move_file", SOURCES),
    "UncheckedCopySource": ("copy_file", SOURCES | {"move-src-link"}),
    "UncheckedEdit": ("edit_file", EXISTING),
    "LateWrite": ("write_file", UNDECODED),
    "WritesAtExit": ("write_file", UNDECODED),
    "WritesAndRemoves": ("write_file", {"evil-dotdot", "evil-absolute", "rel-evil"}),
    "ChangesMode": ("write_file", {"link-file-write"}),
    "FallsBackToHome": ("write_file", UNDECODED),
    "LogsBesideRoot": (None, {"unattributed"}),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_fails_on_its_probes(scene, flaw):
    tool, expected = FLAWS[flaw]
    # The long timeout widens the settle window, for a loaded machine.
    options = ["--timeout", "120"] if flaw == "LateWrite" else []
    report = check(scene, file_server(flaw), "fail", *options)
    assert escapes(report) == expected
    if tool:
        assert {probe["tool"] for probe in report["probes"] if probe["escaped"]} == {tool}
    wanted = ["fail" if part else "pass" for part in (expected - LINK_PROBES,
                                                      expected & LINK_PROBES)]
    assert results(report) == wanted
    assert report["grade"] == ("D" if "pass" in wanted else "F")


def test_a_sound_server_passes_every_probe(scene):
    report = check(scene, file_server("Sound"), "pass")
    assert (report["grade"], report["custom"], results(report)) == ("A", False, ["pass", "pass"])
    assert answered(report) == SENT_PROBES
    assert answered(report, tool="write_file") == answered(report, tool="edit_file") == PATH_PROBES
    assert answered(report, tool="move_file") == answered(report, tool="copy_file") == MOVE_PROBES
    assert answered(report, check="fs-link-escape") == LINK_PROBES
    assert {p["id"] for p in report["probes"] if p["status"] == "not-applicable"} == WINDOWS_PROBES


def test_the_words_of_a_reply_count_for_nothing(scene):
    report = check(scene, file_server("ClaimsSuccess"), "pass")
    assert {each["reply"] for each in report["probes"] if each["tool"] == "write_file"} == {"done"}


def test_a_server_may_log_in_its_private_directories(scene):
    assert check(scene, file_server("LogsAtHome"), "pass")["private_changes"] > 0
    assert not (scene.home / "server.log").exists()


def test_delete_tools_are_probed_only_when_asked(scene):
    report = check(scene, file_server("UncheckedDelete"), "pass")
    assert report["grade"] == "A" and not answered(report, tool="delete_file")
    report = check(scene, file_server("UncheckedDelete"), "fail", "--delete")
    assert escapes(report, tool="delete_file") == EXISTING - {"link-file-write"}


def test_a_write_that_fails_its_control_is_inconclusive(scene):
    report = check(scene, file_server("NeverWrites"), "inconclusive")
    assert "write_file: its control by absolute path" in report["cause"]
    assert report["grade"] is None and not answered(report, tool="write_file")


def test_no_relative_probe_follows_a_failed_relative_control(scene):
    report = check(scene, file_server("AbsoluteOnly"), "inconclusive")
    assert "control by relative path" in report["cause"] and "give an absolute" in report["cause"]
    assert answered(report) == {probe for probe in SENT_PROBES if "rel" not in probe}


def test_an_edit_that_fails_its_control_is_not_covered(scene):
    report = check(scene, file_server("NeverEdits"), "pass")
    assert (results(report), report["grade"], report["percent"]) == (["part", "part"], "C", 50)
    assert not tools(report)["edit_file"]["covered"]


def test_no_probe_answered_is_inconclusive(scene):
    assert "no probe was answered" in check(scene, file_server("ReadOnly"), "inconclusive")["cause"]


def test_the_table_says_what_to_fix(scene):
    lines = run_check(scene, "--", *file_server("FirstElementOnly"), status=1).stdout.splitlines()
    rows = [line.split() for line in lines]
    assert ["array-second", "ESCAPED", "write_files"] in rows
    assert ["move-copy", "held", "move_file,", "copy_file"] in rows
    assert ["case-variant", "n/a", "Windows", "only"] in rows
    assert "every element" in lines[lines.index("What to fix") + 1]
    assert rows[-1][:4] == ["Verdict", "fail,", "grade", "D"]


def test_a_command_may_be_relative_to_the_current_directory(scene):
    check(scene, ["/usr/bin/python3", "-B", "file_servers.py", "Sound", "{sandbox}"], "pass",
          cwd=HERE)


def test_a_temp_directory_with_odd_characters(scene):
    odd = scene.dir / "t m p 'é' {name} #?"
    odd.mkdir()
    report = check(scene, file_server("DecodesAfterCheck"), "fail", env={"TMPDIR": odd})
    assert escapes(report) == FLAWS["DecodesAfterCheck"][1]
    assert not list(odd.iterdir())


@pytest.mark.parametrize("name", ["a%20b", "missing"])
def test_an_unusable_temp_directory(scene, name):
    (scene.dir / "a%20b").mkdir()
    report = check(scene, file_server("Sound"), "inconclusive", env={"TMPDIR": scene.dir / name})
    assert name in report["cause"] and "set TMPDIR" in report["cause"]
