"""The API reference, from the signatures and docstrings of the public names."""

import functools
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

PACKAGES = ("eigenliquid.model", "eigenliquid.hw", "eigenliquid.boards", "eigenliquid.cosim")

_ENTRY = re.compile(r"^(?:(\w+) :|    (\w+):) (.*(?:\n {4,8}(?!\w+: )\S.*)*)", re.MULTILINE)


def api_reference() -> str:
    """A parameter or a method that several classes share is explained under the first of them."""
    parts, seen = [], {}
    for package in map(importlib.import_module, PACKAGES):
        parts.append(f"## {package.__name__}")
        for name in sorted(package.__all__, key=_place):
            parts += [f"### {name}", *_described(name, getattr(package, name), seen)]
    return "\n\n".join(parts)


def _place(name: str) -> tuple[bool, ...]:
    return name != "LiquidClassifier", not name.startswith("Liquid"), name[0].isupper()


def _described(name: str, thing: Any, seen: dict[Any, str]) -> Iterator[str]:
    if not callable(thing):
        yield f"A {type(thing).__name__} of {len(thing)} `{type(next(iter(thing))).__name__}`s."
        return
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        call = textwrap.fill(name + _parameters(thing), 90, subsequent_indent="    ")
        yield f"```python\n{call}\n```"
    shared: dict[str, list[str]] = {}

    def once(key: str, shown: str, text: str) -> str:
        text = " ".join(text.split())
        if (first := seen.setdefault((key, text), name)) != name and len(text) > 15:
            shared.setdefault(first, []).append(f"`{key}`")
            return ""
        return f"- `{shown}`" + f": {text}" * bool(text) + "\n"

    text = re.sub(r"(?m)^(\w+)(\n-+|:)$", r"**\1**\n", inspect.getdoc(thing) or "")
    text = _ENTRY.sub(lambda entry: once(*[entry[1] or entry[2]] * 2, entry[3]) + "\0", text)
    text = text.replace(":\n- ", ":\n\n- ")  # Python-Markdown wants a blank line before a list
    text = re.sub(r"\*\*\w+\*\*\n\n(?=\n|\Z)", "", re.sub("\0\n?", "", text))
    yield re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", text)
    if members := "".join(once(*member) for member in _members(thing)):
        yield f"**Members**\n\n{members}"
    for first, keys in shared.items():
        yield f"As in [`{first}`](#{first.lower()}): {', '.join(keys)}."


def _members(thing: Any) -> Iterator[tuple[str, str, str]]:
    """Of each public method and property that is ours: its name, its call and its docstring."""
    classes = getattr(thing, "__mro__", ())
    ours = [each for each in classes if each.__module__.startswith("eigenliquid.")]
    for name in dict.fromkeys(name for each in ours for name in vars(each)):
        member = inspect.getattr_static(thing, name)
        if name.startswith(("_", "set_")) or name == "elaborate":
            continue
        if isinstance(member, property | functools.cached_property):
            yield name, name, member.__doc__ or ""
        elif inspect.isroutine(bound := getattr(thing, name, None)):
            yield name, name + _parameters(bound), bound.__doc__ or ""


def _parameters(function: Any) -> str:
    function = function.__init__ if inspect.isclass(function) else function
    kept = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(kept))
