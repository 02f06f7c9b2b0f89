"""Wrap one program as a container image, so that the lab needs no registry."""

from __future__ import annotations

import hashlib
import io
import json
import platform
import tarfile
from collections.abc import Sequence
from pathlib import Path


def write_image(
    out: Path, tag: str, rootfs: Path, program: Path, *args: str, beside: Sequence[str] = (), more: Sequence[str] = ()
) -> None:
    """`beside` names programs in the folder of `program`, and `more` has further paths of the root file system."""
    machine = platform.machine()
    libraries = rootfs / f"usr/lib/{machine}-linux-gnu"
    entry = f"/usr/local/bin/{program.name}"

    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as tar:
        for name in (program.name, *beside):
            tar.add(program.with_name(name), f"/usr/local/bin/{name}")
        for name in ("libc.so.6", "libresolv.so.2", "libpthread.so.0", "libdl.so.2"):
            tar.add(libraries / name, f"lib/{libraries.name}/{name}")
        for path in more:
            tar.add(rootfs / path.lstrip("/"), f"/usr/local/bin/{Path(path).name}" if "bin/" in path else path)
        for loader in libraries.glob("ld-linux-*"):
            tar.add(loader, f"{'lib64' if machine == 'x86_64' else 'lib'}/{loader.name}")

    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[machine],
        "os": "linux",
        "config": {"Env": ["PATH=/usr/local/bin"], "Entrypoint": [entry, *args]},
        "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer.getbuffer()).hexdigest()]},
    }
    members = {
        "layer.tar": layer.getvalue(),
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps([{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]).encode(),
    }
    with tarfile.open(out, "w") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
