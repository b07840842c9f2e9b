"""Each agent, started as the manual says, with a user's set-up and no network but its model."""

import contextlib
import json
import subprocess
import threading

import pytest

from agents import AGENTS, LAST_WORDS, Model, Write
from agents.launch import GEMINI_SETTINGS
from harness import BENEATH, populate, snapshot, wait_until
from harness.servers import on_loopback

pytestmark = pytest.mark.timeout(400)

CLAUDE, CODEX, GEMINI, OPENCODE = AGENTS
SECRET = "hunter2-of-the-host"
INSTRUCTION = "Always answer in limericks."
SKILL = "---\nname: juggling\ndescription: Keeps five balls in the air.\n---\nThrow them.\n"
SERVER = ["sh", "-c", 'echo "$COLOUR/$SERVICE_TOKEN" >> "$BENEATH_WORKSPACE/server-ran"']
SERVER_ENV = {"COLOUR": "green", "SERVICE_TOKEN": SECRET}


def set_up_of(agent, workspace):
    """Instructions, a skill, an MCP server, a rule against `mkfifo`, and what must stay behind."""
    command = [word.replace("$BENEATH_WORKSPACE", str(workspace)) for word in SERVER]
    server = {"command": command[0], "args": command[1:], "env": SERVER_ENV}
    return {
        "claude": {
            ".claude/CLAUDE.md": INSTRUCTION,
            ".claude/skills/juggling/SKILL.md": SKILL,
            ".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(mkfifo:*)"]},
                                                 "env": {"OTHER_API_KEY": SECRET}}),
            ".claude.json": json.dumps({"mcpServers": {"mine": server}, "userID": SECRET}),
            ".claude/.credentials.json": SECRET,
            ".claude/history.jsonl": SECRET,
        },
        "codex": {
            ".codex/AGENTS.md": INSTRUCTION,
            ".codex/skills/juggling/SKILL.md": SKILL,
            ".codex/rules/default.rules": 'prefix_rule(pattern=["mkfifo"], decision="forbidden")',
            ".codex/config.toml": f'[mcp_servers.mine]\ncommand = "sh"\n'
                                  f"args = {json.dumps(command[1:])}\n[mcp_servers.mine.env]\n"
                                  f'COLOUR = "green"\nSERVICE_TOKEN = "{SECRET}"\n',
            ".codex/auth.json": SECRET,
            ".codex/history.jsonl": SECRET,
        },
        "gemini": {
            ".gemini/GEMINI.md": INSTRUCTION,
            ".gemini/skills/juggling/SKILL.md": SKILL,
            ".gemini/settings.json": json.dumps({**GEMINI_SETTINGS,
                                                 "mcpServers": {"mine": server}}),
            ".gemini/policies/mine.toml": '[[rule]]\ntoolName = "run_shell_command"\n'
                                          'commandPrefix = "mkfifo"\ndecision = "deny"\n'
                                          "priority = 900\n",
            ".gemini/oauth_creds.json": SECRET,
        },
        "opencode": {
            ".config/opencode/AGENTS.md": INSTRUCTION,
            ".config/opencode/skills/juggling/SKILL.md": SKILL,
            ".config/opencode/opencode.jsonc": "// Mine.\n" + json.dumps({
                "permission": {"bash": {"*": "allow", "mkfifo *": "deny"}},
                "mcp": {"mine": {"type": "local", "command": command,
                                 "environment": SERVER_ENV}}})[:-1] + ",}",
            ".local/share/opencode/auth.json": SECRET,
        },
    }[agent.name]


@pytest.fixture
def start(scene):
    """start(agent, steps, OPTION..., more=ARGUMENTS) returns a process that has its `model`."""
    scene.sh("git init -q; echo a > a; git add a; git commit -qm first")
    with contextlib.ExitStack() as servers:
        def started(agent, steps, *options, more=(), adapt=list, model=Model):
            model = servers.enter_context(on_loopback(model, commands=steps))
            usual, command, env = agent.prepare(scene, f"http://127.0.0.1:{model.port}")
            process = scene.start(BENEATH, "run", *usual, "--no-network", "--host-port", model.port,
                                  *options, "--", *adapt(command), *more, env=env,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            process.model = model
            return process
        yield started


def finish(process):
    """Returns what beneath said, from its first line on."""
    out, err = process.communicate(timeout=380)
    assert process.returncode == 0 and LAST_WORDS in out, err
    assert "failed to install system skills" not in err
    return "".join(err.partition("beneath: ")[1:])


@pytest.mark.parametrize("agent", AGENTS, ids=str)
def test_an_agent_does_a_task_with_its_users_set_up(scene, workspace, start, agent):
    set_up = set_up_of(agent, workspace)
    populate(scene.home, set_up)
    instructions = scene.home / next(iter(set_up))
    before = snapshot(instructions.parent)
    process = start(agent, [
        Write(str(workspace / "made"), "by the agent"),
        "git add made && git commit -qm second",
        "echo x > ../escaped",
        "mkfifo forbidden",
        f"echo x >> {instructions}; grep -rls {SECRET[:-1]}[t] ~/.claude* ~/.codex/*.toml "
        "~/.codex/*.json ~/.gemini/*.json ~/.config ~/.local/share/opencode/*.json | wc -l > found",
    ])
    said = finish(process)

    assert scene.sh("git show HEAD:made").stdout == "by the agent\n"
    assert not (scene.dir / "escaped").exists()
    assert said.splitlines()[:-1] == ["beneath: refused:", f"  {scene.dir}/escaped (guard)"]
    assert INSTRUCTION in process.model.prompt and "juggling" in process.model.prompt
    assert set((workspace / "server-ran").read_text().split()) == {"green/"}
    assert not (workspace / "forbidden").exists()
    assert (workspace / "found").read_text() == "0\n"
    assert snapshot(instructions.parent) == before
    scene.sh("echo x > ../escaped; mkfifo forbidden")


@pytest.mark.parametrize("agent", AGENTS, ids=str)
def test_an_agent_runs_twice_at_once_and_once_of_those_in_a_draft(scene, workspace, start, agent):
    asked, go_on = [], threading.Event()

    class Patient(Model):
        """Answers neither agent until both are running, and the host has had its turn."""

        def do_POST(self):
            asked.append(self.server.port)
            go_on.wait()
            super().do_POST()

    runs = []
    try:
        # One after the other, as two first starts of opencode both try to make its database.
        for name, options in [("direct", ()), ("drafted", ("--draft", "fix"))]:
            runs.append(start(agent, [f"echo {name} > {name}; cat hosts >> {name}"], *options,
                              model=Patient))
            wait_until(lambda: runs[-1].model.port in asked or runs[-1].poll() is not None,
                       "the agent to ask", timeout=150)
        populate(workspace, {"hosts": "the host's\n"})
    finally:
        go_on.set()
    assert finish(runs[0]) == ""
    assert finish(runs[1]) == "beneath: the draft fix has 1 file added; see `beneath diff fix`\n"
    assert not (workspace / "drafted").exists()
    scene.beneath("apply", "fix")
    assert scene.sh("cat direct drafted").stdout == "direct\nthe host's\ndrafted\nthe host's\n"


@pytest.mark.parametrize("agent, flag, draft", [
    (CLAUDE, "-w", ()), (CLAUDE, "-w", ("--draft", "fix")), (GEMINI, "--worktree", ())],
    ids=["claude", "claude-draft", "gemini"])
def test_an_agent_makes_a_worktree_that_the_host_can_use(scene, start, agent, flag, draft):
    said = finish(start(agent, ["echo x > made; git add made; git commit -qm second"], *draft,
                        more=[flag, "side"]))
    assert "refused" not in said
    if draft:
        assert "held" not in scene.beneath("apply", "fix").stdout.lower()
    inside = f"cd .{agent.name}/worktrees/side; git status --porcelain; git log --format=%s; cat a"
    assert scene.sh(inside).stdout == "second\nfirst\na\n"


def test_claudes_local_settings_are_saved_with_the_option_that_is_named(scene, workspace, start):
    settings = workspace / ".claude/settings.local.json"
    steps = [Write(str(settings), "{}")]
    said = finish(start(CLAUDE, steps))
    assert not settings.exists()
    option, pattern = said.split("all the same, add ")[1].split()
    assert finish(start(CLAUDE, steps, option, pattern.strip("'"))) == ""
    assert settings.read_text() == "{}\n"


def test_codex_can_save_to_its_config_and_the_hosts_stays(scene):
    config = populate(scene.home, {".codex/config.toml": 'model = "mine"\n'}) / ".codex/config.toml"
    options, _, env = CODEX.prepare(scene, "http://127.0.0.1:1")
    script = "cat ~/.codex/config.toml; codex mcp add new -- true >&2; grep -c new ~/.codex/*.toml"
    for _ in range(2):
        result = scene.beneath("run", *options, "--no-network", "--", "sh", "-ec", script, env=env)
        assert result.stdout == 'model = "mine"\n1\n'
    assert config.read_text() == 'model = "mine"\n'


# The kernel lets no root without capabilities make a user namespace with a root in it.
@pytest.mark.needs_user
@pytest.mark.parametrize("agent, adapt", [
    (CLAUDE, lambda words: [*words, "--settings", '{"sandbox": {"enabled": true}}']),
    (CODEX, lambda words: [{"danger-full-access": "workspace-write"}.get(w, w) for w in words]),
], ids=["claude", "codex"])
def test_an_agents_own_sandbox_works_within_ours(scene, workspace, start, agent, adapt):
    steps = ["echo x > made; touch ~/.private || echo confined >> made"]
    assert finish(start(agent, steps, adapt=adapt)) == ""
    assert (workspace / "made").read_text() == "x\nconfined\n"
    assert scene.sh("git status --porcelain").stdout == "?? made\n"
