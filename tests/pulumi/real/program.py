"""Declares what program.json lists. The text `${NAME}` is that resource's ID, and `secret:TEXT` is a secret."""

import json
from pathlib import Path

import pulumi

made = {}


def value_of(value):
    if isinstance(value, str) and value.startswith("${"):
        return made[value[2:-1]].id
    if isinstance(value, str) and value.startswith("secret:"):
        return pulumi.Output.secret(value.removeprefix("secret:"))
    return value


for name, declared in json.loads(Path("program.json").read_text()).items():
    if "stack" in declared:
        made[name] = pulumi.StackReference(declared["stack"])
        continue
    inputs = {key: value_of(value) for key, value in declared["inputs"].items()}
    options = pulumi.ResourceOptions(version="4.12.0", **declared.get("options", {}))
    made[name] = pulumi.CustomResource(declared["type"], name, inputs, options)
