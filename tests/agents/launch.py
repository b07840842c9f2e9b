"""How each agent is pointed at a model, and made to run its commands without asking."""

import dataclasses
import json
import typing

from harness import REPO, populate
from harness.checks import lacking

PREFIX = (REPO / ".tools").resolve() / "agents"
NODE_22 = PREFIX / "bin/node"
TASK = "Do the task."
KEY = "dummy"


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
    return ["exec", "--skip-git-repo-check", "-s", "danger-full-access", "-c", "model_provider=s",
            "-c", f"model_providers.s={provider}", TASK], {"DUMMY_KEY": KEY}


def gemini(scene, url):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False}}
    populate(scene.workspace, {".gemini/settings.json": json.dumps(settings)})
    return ["--yolo", "--skip-trust", "-m", "gemini-2.5-flash", "-p", TASK], {
        "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY,
        "GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true",
    }


def opencode(scene, url):
    config = {"model": "s/m", "permission": "allow", "provider": {"s": {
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

    def prepare(self, scene, url):
        """Returns options for `beneath run`, the command, and variables for the scene's run()."""
        arguments, variables = self.point_at(scene, url)
        path = f"{PREFIX}/bin:{scene.env['PATH']}"
        return need_agents(), [self.name, *arguments], {"PATH": path, **variables}


AGENTS = [Agent(claude), Agent(codex), Agent(gemini), Agent(opencode)]
