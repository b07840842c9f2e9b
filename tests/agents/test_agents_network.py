"""Each agent finishes a task with the network closed but for its model."""

import pytest

from agents import AGENTS, LAST_WORDS, Model

MODEL = "model.example.test"
OTHER = "other.example.test"


@pytest.mark.timeout(300)
@pytest.mark.parametrize("agent", AGENTS, ids=str)
def test_an_agent_works_through_the_proxy_and_hears_of_a_refusal(internet, scene, agent):
    model = internet.serve(Model, MODEL, OTHER, commands=[f"echo x > made; curl -s {OTHER}"])
    options, command, env = agent.prepare(scene, model.url)
    result = internet.beneath("run", "--allow-host", MODEL, *options, "--", *command,
                              env=env, timeout=280)
    assert LAST_WORDS in result.stdout
    assert (scene.workspace / "made").read_text() == "x\n"
    assert f"beneath allow {OTHER}" in model.results[0]
    assert set(internet.lookups) == {MODEL}
