"""Prints a graph's wiring as short Python, the same on every release."""

import torch
from torch import fx


def wiring(module, *, submodules=True, devices=False):
    """One `def` for the graph, then one for each graph that it calls.

    Inputs keep their names. Every other value is named after its operation, so a snapshot changes
    with an edge and never with a node's name.
    """
    return "\n".join(_functions("forward", module, submodules, devices))


def _functions(title, module, submodules, devices):
    names = {node: node.name for node in module.graph.nodes if node.op == "placeholder"}
    inputs = [f"{name}: '{node.meta['val'].device}'" if devices else name for node, name in names.items()]
    yield f"def {title}({', '.join(inputs)}):"
    children = {}
    for node in module.graph.nodes:
        if node.op in ("get_attr", "call_module") and isinstance(child := _attribute(module, node), fx.GraphModule):
            children[node.target.replace(".", "_")] = child
        if node.op == "get_attr":
            names[node] = _path(node.target)
        elif node.op == "output":
            yield f"    return {_argument(node.args[0], names)}"
        elif node.op != "placeholder":
            arguments = [_argument(arg, names) for arg in node.args]
            arguments += [f"{key}={_argument(arg, names)}" for key, arg in node.kwargs.items()]
            operation = _operation(node)
            names[node] = _unused(operation.strip("_"), names.values())
            yield f"    {names[node]} = {operation}({', '.join(arguments)})"
    if submodules:
        for name, child in children.items():
            yield from _functions(name, child, submodules, devices)


def _attribute(module, node):
    for part in node.target.split("."):
        module = getattr(module, part, None)
    return module


def _path(target):
    return "self" + "".join(f"[{part}]" if part.isdigit() else f".{part}" for part in target.split("."))


def _operation(node):
    if isinstance(node.target, str):
        return node.target.replace(".", "_")
    if schema := getattr(node.target, "_schema", None):
        return schema.name.rpartition(":")[2]
    return node.target.__name__


def _unused(stem, taken):
    name, count = stem, 0
    while name in taken:
        count += 1
        name = f"{stem}_{count}"
    return name


def _argument(value, names):
    if isinstance(value, fx.Node):
        return names.get(value, f"undefined_{value.name}")
    if isinstance(value, list | tuple):
        return f"[{', '.join(_argument(item, names) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_argument(item, names)}" for key, item in value.items()) + "}"
    if isinstance(value, int | float | str | torch.dtype | None) and len(repr(value)) <= 24:
        return repr(value)
    return "..."
