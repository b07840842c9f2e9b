"""The tests here need the guest. Their files are not called test_*, so they run only if named."""

import os

import pytest


@pytest.fixture
def login(scene):
    """The scene, within reach of the user's systemd."""
    scene.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path=/run/user/{os.geteuid()}/bus"
    scene.env["XDG_RUNTIME_DIR"] = f"/run/user/{os.geteuid()}"
    return scene
