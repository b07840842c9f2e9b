"""The tests that log in share one runtime directory, and so see each other's mounts."""

import json


def views_of(scene, workspace):
    mounts = json.loads(scene.beneath("list", "--json").stdout)["mounts"]
    return [mount["view"] for mount in mounts if mount["workspace"] == str(workspace)]
