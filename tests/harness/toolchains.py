"""Real tools, made to work both in a scene and under `beneath run`."""

import os
import pathlib

from .checks import need
from .scene import NEWEST_GIT

SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin"


def use_tools(scene, *programs):
    """Puts the programs on the scene's PATH, and returns the options that expose them.

    The system's are preferred, since those of the real home do not work with another HOME.
    """
    scene.env["PATH"] = f"{NEWEST_GIT}/bin:{SYSTEM_PATH}" if scene.has_newest_git else SYSTEM_PATH
    options = []
    for program in programs:
        if not any(os.access(f"{folder}/{program}", os.X_OK) for folder in SYSTEM_PATH.split(":")):
            folder = pathlib.Path(need(program)).parent
            scene.env["PATH"] += f":{folder}"
            for place in {folder.parent, (folder / program).resolve().parent}:
                if place.parts[1] not in ("usr", "opt"):
                    options += ["--expose", place]
    return options
