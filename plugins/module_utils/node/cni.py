"""The files from which this node's network plugins take their configuration and credentials."""

from __future__ import annotations

import glob
import os
import re
from typing import Iterator

from .trees import read_tree

DEFAULT_FOLDER = "/etc/cni/net.d"
# Where containerd and CRI-O may name another folder.
RUNTIME_CONFIGS = ("/etc/containerd/**/*.toml", "/etc/crio/crio.conf", "/etc/crio/crio.conf.d/*")
_OTHER_FOLDER = re.compile(rb"""(?m)^\s*(?:conf_dir|network_dir)\s*=\s*["'](/[^"'\n]+)""")
# A plugin's configuration may name a kubeconfig elsewhere, and that a file with the token.
_NAMED = re.compile(rb"""(?i)(?:kubeconfig|token_?file)["']?\s*:\s*["']?([^\s"',{}\[\]\0]+)""")


def contents(unreadable: list[str]) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path and content. What cannot be read is added to `unreadable`."""
    configs = (path for pattern in RUNTIME_CONFIGS for path in glob.glob(pattern, recursive=True))
    found = (_OTHER_FOLDER.findall(data) for path in configs for _, data in read_tree(path, unreadable, set()))
    waiting = [DEFAULT_FOLDER, *(os.fsdecode(folder) for each in found for folder in each)]
    seen: set[str] = set()
    while waiting:
        for path, data in read_tree(waiting.pop(0), unreadable, seen):
            yield path, data
            named = (os.path.join(os.path.dirname(path), os.fsdecode(each)) for each in _NAMED.findall(data))
            waiting += [each for each in named if not os.path.isdir(each)]
