"""CloudFormation's rules for exports, kept apart from stackseam's so that a plan has a second judge."""

import json


def found(value, key):
    """Everything under that key, at any depth."""
    if isinstance(value, dict):
        yield from [value[key]] if key in value else []
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from found(item, key)


def templates(assembly, stack):
    """The stack's own template, then those of its nested stacks."""
    paths = [assembly / f"{stack}.template.json", *sorted(assembly.glob(f"{stack}Inner*.nested.template.json"))]
    return [json.loads(path.read_text()) for path in paths]


def exports(stack):
    """For each name, the resources that its value names, as they are declared."""
    outputs = [output for output in stack[0].get("Outputs", {}).values() if "Export" in output]
    behind = {}
    for output in outputs:
        ids = [*found(output, "Ref"), *(it[0] for it in found(output, "Fn::GetAtt"))]
        resources = {it: stack[0]["Resources"][it] for it in ids}
        own = {it: body.get("Properties") for it, body in resources.items() if "CloudFormation" not in body["Type"]}
        behind[output["Export"]["Name"]] = (output["Value"], own)
    return behind


class Account:
    def __init__(self, assembly):
        names = [path.name.split(".")[0] for path in assembly.glob("*.template.json") if ".nested." not in path.name]
        self.stacks = {name: templates(assembly, name) for name in names}

    def deploy(self, assembly, name):
        new = templates(assembly, name)
        others = [stack for other, stack in self.stacks.items() if other != name]
        offered = {export for stack in others for export in exports(stack)}
        in_use = set(found(others, "Fn::ImportValue"))
        for export, value in exports(self.stacks.get(name, [{}])).items():
            assert export not in in_use or exports(new).get(export) == value, f"{name}: {export} is in use"
        assert not offered & set(exports(new)), f"{name}: a name is already exported"
        assert set(found(new, "Fn::ImportValue")) <= offered, f"{name}: an import finds no export"
        for read in found(new, "Fn::GetStackOutput"):
            assert read["OutputName"] in self.stacks[read["StackName"]][0]["Outputs"], f"{name}: no output for {read}"
        self.stacks[name] = new
