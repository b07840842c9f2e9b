"""The fixtures that every test may use. tests/harness/__init__.py shows how."""

import os
import signal
import threading

import pytest

pytest.register_assert_rewrite("harness")

from harness import VARIANTS, Canary, Scene  # noqa: E402
from harness.internet import Internet  # noqa: E402

MOUNT_FIXTURES = {"mount", "mount_view"}
REPOSITORY_FILES = {"test_repositories", "test_default_protection", "test_git_config",
                    "test_git_names", "test_apply_git", "test_apply_held",
                    "test_outside_repository", "test_diff_history"}


def pytest_configure():
    """A shell has its background jobs ignore these, and what the tests start would inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_itemcollected(item):
    if MOUNT_FIXTURES.intersection(item.fixturenames):
        item.add_marker("mount_suite")
    if item.path.parent.name == "sandbox":
        item.add_marker("sandbox_suite")
    if item.path.stem in REPOSITORY_FILES:
        item.add_marker("repositories")


def pytest_collection_modifyitems(config, items):
    """A test for the other kind of user is left out, since a skip means that something lacks."""
    other = "needs_user" if os.geteuid() == 0 else "needs_root"
    left_out = [item for item in items if item.get_closest_marker(other)]
    if left_out:
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if not item.get_closest_marker(other)]


def time_allowed(request):
    marker = request.node.get_closest_marker("timeout")
    if marker:
        return float(marker.args[0])
    return float(request.config.getoption("timeout") or request.config.getini("timeout"))


@pytest.fixture
def scene(request):
    """The test's own directory, environment, processes and mounts."""
    with Scene() as made:
        # No signal of pytest's frees a thread that waits on a stuck daemon; the daemon's end does.
        watchdog = threading.Timer(time_allowed(request) + 2, made.kill_processes)
        watchdog.daemon = True
        watchdog.start()
        yield made
        watchdog.cancel()


@pytest.fixture
def workspace(scene):
    """An empty directory on the host."""
    return scene.workspace


@pytest.fixture
def beneath(scene):
    """beneath("list", "--json") runs a verb; see Scene.run() for the keywords."""
    return scene.beneath


@pytest.fixture
def mount(scene):
    """mount("--read-only") mounts the workspace; see Scene.mount()."""
    return scene.mount


@pytest.fixture
def internet(scene):
    """Hosts to call, in network namespaces of the test's own; see harness/internet.py."""
    made = Internet(scene)
    yield made
    made.close()


@pytest.fixture
def canary(scene):
    """A tree beside the workspace. The test fails if it has changed by the end."""
    made = Canary(scene.dir / "canary")
    yield made
    made.assert_untouched()


@pytest.fixture(params=["checked", "cached"])
def opens(request):
    """Each value of --opens."""
    return request.param


@pytest.fixture(params=VARIANTS, ids=str)
def variant(request):
    """Each of {direct, draft} x {checked, cached}."""
    return request.param


@pytest.fixture
def mount_view(scene, variant):
    """Like `mount`, in each variant: for a test that fills the workspace first, or has options."""
    return lambda *options, **keywords: scene.mount(*variant.options, *options, **keywords)


@pytest.fixture
def view(mount_view):
    """The empty workspace, mounted in each variant."""
    return mount_view()
