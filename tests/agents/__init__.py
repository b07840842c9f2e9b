"""Real coding agents, driven by a scripted model. `tools/deps agents` installs them.

    @pytest.mark.parametrize("agent", AGENTS, ids=str)
    def test_a_task(internet, agent):
        model = internet.serve(Model, "model.example.test", commands=["echo x > made"])
        options, command, env = agent.prepare(internet.scene, model.url)
        internet.beneath("run", *options, "--", *command, env=env)
        assert "..." in model.results[0]

Always use the `internet` fixture, whose namespaces have no route out, or close the network but for
the model's port, as test_agents_recipes.py does: agents call home unasked.
They get a dummy key, and the scene's small environment and throwaway home.
"""

from .launch import AGENTS, NODE_22, Agent, need_agents
from .model import LAST_WORDS, Model, Write

__all__ = ["AGENTS", "LAST_WORDS", "NODE_22", "Agent", "Model", "Write", "need_agents"]
