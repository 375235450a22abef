#!/usr/bin/env python3
"""Fails if a crate depends on one that docs/architecture.md says it must not know."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The layers that each layer may depend on. Tests may use any.
MAY_USE = {
    "core": {"support"},
    "support": {"support", "core", "kit"},
    "kit": {"support", "core"},
    "extensions": {"support", "core", "kit"},
    "runtime": {"support", "core", "kit"},
    "agent": {"support", "core", "kit", "runtime", "extensions"},
    "acp": {"support", "core", "kit", "runtime", "agent"},
    "server": {"support", "core", "kit", "runtime", "agent"},
    "cli": {"support", "core", "kit", "runtime", "agent", "acp", "server", "extensions"},
    "benches": {"agent"},
}
# docs/architecture.md gives the reasons.
EXCEPTIONS = {("tenon-onebot", "tenon-chat"), ("tenon-command-hooks", "tenon-permissions")}


def layer(folder: Path) -> str:
    parts = folder.relative_to(ROOT).parts
    return parts[1] if parts[0] == "crates" else parts[0]


def main() -> None:
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    faults = [
        f"error: {package['name']} must not depend on {used['name']}: move what they share to the kit or to support/"
        for package in packages
        for used in package["dependencies"]
        if "path" in used
        and used["kind"] != "dev"
        and (package["name"], used["name"]) not in EXCEPTIONS
        and layer(Path(used["path"])) not in MAY_USE[layer(Path(package["manifest_path"]).parent)]
    ]
    if faults:
        sys.exit("\n".join(faults))
    print(f"the dependencies of {len(packages)} crates point inward")


if __name__ == "__main__":
    main()
