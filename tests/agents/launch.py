"""How each agent is pointed at a model, and made to run its commands without asking."""

import dataclasses
import json
import re
import typing

from harness import REPO, populate
from harness.checks import lacking
from harness.toolchains import SYSTEM_PATH

PREFIX = (REPO / ".tools").resolve() / "agents"
NODE_22 = PREFIX / "bin/node"
TASK = "Do the task."
KEY = "dummy"
GEMINI_SETTINGS = {"security": {"auth": {"selectedType": "gemini-api-key"}},
                   "privacy": {"usageStatisticsEnabled": False},
                   "experimental": {"worktrees": True}}


def need_agents():
    """Returns the options of `beneath run` that show the agents and their Node.js."""
    if not (PREFIX / "installed").exists():
        lacking("the coding agents are not installed; run `tools/deps agents`")
    return ["--expose", PREFIX]


def claude(scene, url):
    return ["-p", TASK, "--dangerously-skip-permissions"], {
        "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "IS_SANDBOX": "1",  # or else root may not skip the questions
    }


def codex(scene, url):
    provider = f'{{name="s", base_url="{url}/v1", wire_api="responses", env_key="DUMMY_KEY"}}'
    return ["exec", "--skip-git-repo-check", "-c", "model_provider=s",
            "-c", "analytics.enabled=false", "-c", "features.plugins=false",
            "-c", f"model_providers.s={provider}", TASK], {"DUMMY_KEY": KEY}


def gemini(scene, url):
    if not (scene.home / ".gemini/settings.json").exists():
        populate(scene.home, {".gemini/settings.json": json.dumps(GEMINI_SETTINGS)})
    return ["--yolo", "--skip-trust", "-m", "gemini-2.5-flash", "-p", TASK], {
        "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY,
        "GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true",
    }


def opencode(scene, url):
    config = {"model": "s/m", "provider": {"s": {
        "npm": "@ai-sdk/anthropic", "models": {"m": {}},
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY}}}}
    switches = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"]
    return ["run", TASK], {"OPENCODE_CONFIG_CONTENT": json.dumps(config),
                           **{f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}}


@dataclasses.dataclass(frozen=True)
class Agent:
    point_at: typing.Callable  # the scene and a model's URL -> arguments and variables

    @property
    def name(self):
        """Of its program, its profile and its set of hosts."""
        return self.point_at.__name__

    def __str__(self):
        return self.name

    @property
    def recipe(self):
        """The options of `beneath run` and the command, as the manual prints them."""
        page = (REPO / "docs/one-agent.md").read_text()
        found = re.search(rf"^beneath run (--profile {self.name}) -- (.*)$", page, re.MULTILINE)
        return found[1].split(), found[2].split()

    def prepare(self, scene, url):
        """Returns options for `beneath run`, the command, and variables for the scene's run()."""
        arguments, variables = self.point_at(scene, url)
        path = f"{PREFIX}/bin:{SYSTEM_PATH}"
        options, command = self.recipe
        return [*options, *need_agents()], [*command, *arguments], {"PATH": path, **variables}


AGENTS = [Agent(claude), Agent(codex), Agent(gemini), Agent(opencode)]
