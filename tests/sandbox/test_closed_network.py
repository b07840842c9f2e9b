"""A closed network has no gap. Sockets to a virtual machine's host are made, never connected."""

import pathlib

import pytest

from sandboxed import inside

SOURCE = pathlib.Path(__file__).with_name("sockets.c")


def outcomes(result):
    return dict(line.split() for line in result.stdout.splitlines())


@pytest.mark.parametrize("closed", ["--no-network", "--allow-host=@none"])
def test_no_way_makes_a_vsock_and_32_bit_programs_keep_loopback(scene, closed):
    scene.run("cc", "-D_GNU_SOURCE", "-no-pie", "-o", "sockets", SOURCE)
    control = outcomes(scene.run("./sockets"))
    if pathlib.Path("/dev/vsock").exists():
        # A machine may have turned io_uring off.
        assert {result for way, result in control.items() if "ring" not in way} == {"ok"}
        assert control["vsock-by-ring"] in ("ok", "EPERM", "ENOSYS")
    assert outcomes(inside(scene, "./sockets")) == control

    assert outcomes(inside(scene, "./sockets", closed)) == {
        way: "ENOSYS" if "ring" in way else "EAFNOSUPPORT" if "vsock" in way else "ok"
        for way in control}
