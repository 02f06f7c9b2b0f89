"""Find a component's programs on this host, whether or not the component runs."""

from __future__ import annotations

import contextlib
import logging
import os
import shutil
import tempfile
from typing import Iterator

from ..errors import log_and_ignore
from . import processes, systemd
from .component import Component
from .sandbox import Unavailable
from .static_pod import StaticPod
from .units import Kubelet

log = logging.getLogger(__name__)

_CTR = ("ctr", "--namespace=k8s.io", "images")


@contextlib.contextmanager
def mounted_image(image: str) -> Iterator[str]:
    """Yield a folder with an image's files. The folder is empty unless containerd has the image."""
    folder = tempfile.mkdtemp(prefix="day2-image-")
    try:
        processes.output([*_CTR, "mount", image, folder])
        yield folder
    finally:
        processes.output([*_CTR, "unmount", "--rm", folder])
        with log_and_ignore(log, f"the mount point {folder} stays", OSError):
            os.rmdir(folder)


@contextlib.contextmanager
def program_of(component: Component, is_new: bool = False) -> Iterator[tuple[str, str]]:
    """Yield the program that the component would start with, and the root folder of its image or host.

    With `is_new`, that is not the program which runs now.
    """
    process = component.process()
    if is_new and isinstance(component, Kubelet):
        yield _required(component, component.programs.get("program")), ""
    elif process and not process.is_native and not is_new:
        yield f"/proc/{process.pid}/exe", f"/proc/{process.pid}/root"
    elif isinstance(component, StaticPod) and component.manifest:
        with mounted_image(str(component.manifest.container.get("image"))) as root:
            folders = ":".join(root + each for each in processes.PATH.split(":"))
            yield _required(component, shutil.which(component.name, path=folders)), root
    else:
        # A package may have replaced the file since the process started.
        argv = process.argv if process else systemd.command_line(systemd.show(component.name))
        yield _required(component, shutil.which(argv[0], path=processes.PATH) if argv else None), ""


def is_binary(path: str) -> bool:
    """Say whether this is a compiled program. A script in its place may start a container, whatever it is asked."""
    with log_and_ignore(log, f"{path} cannot be read", OSError), open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"
    return False


def _required(component: Component, path: str | None) -> str:
    if not path or os.path.basename(path) != component.name.replace("-events", "") or not is_binary(path):
        raise Unavailable(f"{component.name} does not run, and its program was not found")
    return path
