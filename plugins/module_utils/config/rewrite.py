"""Change a YAML file's data, and as little of its text as possible: comments and layout survive."""

from __future__ import annotations

import difflib
import logging
import re
from typing import Any, Iterator, Tuple

import yaml

from ..errors import FormatError
from .documents import dump, load_all
from .text import decode

log = logging.getLogger(__name__)

Edit = Tuple[int, int, str]


def rewrite(original: bytes | str, new: dict[str, Any], index: int = 0, *, last_wins: bool = False) -> str:
    """Return the text with its document at `index` changed to `new`.

    Where edits in place cannot do that, as in JSON, the whole file is written afresh.
    """
    text = decode(original)
    wanted = load_all(text, last_wins=last_wins) or [{}]
    old, wanted[index] = wanted[index], new
    if not text.endswith("\n"):
        text += "\n"
    try:
        # Only positions are read here, and this parser, unlike Go's, refuses a tab after a value.
        nodes = yaml.compose_all(text.replace("\t", " "), yaml.SafeLoader)
        root = [node for node in nodes if not node.tag.endswith(":null")][index]
        edited = text
        for start, end, replacement in reversed(list(_edits(text, root, old, new))):
            edited = edited[:start] + replacement + edited[end:]
        if load_all(edited, last_wins=last_wins) == wanted:
            return edited
    except (FormatError, yaml.YAMLError, LookupError, ValueError) as error:
        # The error's own text may quote the file.
        log.debug("a YAML file cannot be edited in place (%s), so it is written afresh", type(error).__name__)
    return "---\n".join(map(dump, wanted))


def _edits(text: str, node: Any, old: Any, new: Any) -> Iterator[Edit]:
    """Yield the replacements (start, end, text) that turn `old` into `new`. Raise LookupError if none can."""
    if old == new:
        return
    if not _editable(node, new):
        raise LookupError
    if isinstance(node, yaml.ScalarNode):
        yield node.start_mark.index, node.end_mark.index, dump([new])[2:].rstrip("\n")
    elif isinstance(node, yaml.MappingNode):
        yield from _mapping_edits(text, node, old, new)
    else:
        yield from _sequence_edits(text, node, old, new)


def _editable(node: Any, new: Any) -> bool:
    if isinstance(node, yaml.ScalarNode):
        simple = not isinstance(new, (dict, list)) and "\n" not in str(new)
        return simple and node.style not in ("|", ">") and node.end_mark.index > node.start_mark.index
    return not node.flow_style and bool(new) and isinstance(new, dict if isinstance(node, yaml.MappingNode) else list)


def _mapping_edits(text: str, node: Any, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Edit]:
    column = node.value[0][0].start_mark.column
    last_keys = {key.value: key for key, _ in node.value if isinstance(key, yaml.ScalarNode)}
    for key, value in node.value:
        name = key.value
        if name not in old:  # a merge, or a key that is not text
            continue
        if name not in new:
            yield _line_start(text, key), _line_end(text, value), ""
        elif key is not last_keys[name]:  # it is repeated further down
            continue
        elif old[name] == new[name] or _editable(value, new[name]):
            yield from _edits(text, value, old[name], new[name])
        else:
            end = _line_end(text, value)
            comment = re.match(r"[ \t]+#.*", text[value.end_mark.index : end])
            block = _indented({name: new[name]}, column)[column:]
            yield key.start_mark.index, end, block.replace("\n", f"{comment[0]}\n", 1) if comment else block
    added = {name: value for name, value in new.items() if name not in old}
    if added:
        end = _line_end(text, node)
        yield end, end, _indented(added, column)


def _sequence_edits(text: str, node: Any, old: list[Any], new: list[Any]) -> Iterator[Edit]:
    items = node.value
    first = _line_start(text, items[0])
    column = text.index("-", first) - first
    matcher = difflib.SequenceMatcher(None, [repr(item) for item in old], [repr(item) for item in new], autojunk=False)
    for _, a, b, c, d in matcher.get_opcodes():
        pairs = list(zip(items[a:b], old[a:b], new[c:d]))
        if b - a == d - c and all(was == now or _keeps_its_dash(item, now) for item, was, now in pairs):
            for item, was, now in pairs:
                yield from _edits(text, item, was, now)
            continue
        for item in items[a:b]:
            yield _line_start(text, item), _line_end(text, item), ""
        if d > c:
            at = _line_end(text, items[b - 1]) if b else first
            yield at, at, _indented(new[c:d], column)


def _keeps_its_dash(item: Any, new: Any) -> bool:
    """Return whether a list item can be edited in place. Its first key shares the dash's line, and must stay."""
    if isinstance(new, list) or not _editable(item, new):
        return False
    return not isinstance(new, dict) or item.value[0][0].value in new


def _indented(data: Any, column: int) -> str:
    return "".join(" " * column + line for line in dump(data).splitlines(keepends=True))


def _line_start(text: str, node: Any) -> int:
    return text.rfind("\n", 0, node.start_mark.index) + 1


def _line_end(text: str, node: Any) -> int:
    while not isinstance(node, yaml.ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return text.index("\n", node.end_mark.index - 1) + 1
