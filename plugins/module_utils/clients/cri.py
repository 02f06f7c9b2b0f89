"""Query the container runtime on its CRI socket, as the kubelet does."""

from __future__ import annotations

from ..errors import Day2Error, describe
from . import grpc, http

_IMAGES, _CONTAINERS = 1, 2
# Within a file system's usage: its id, and the mount point in that.
_MOUNT_POINT = (2, 1)
_PULL = 1200


def storage_folders(endpoint: str) -> tuple[str, str]:
    """Return where the runtime keeps images, and where the containers' writable layers."""
    path = endpoint.partition("://")[2] or endpoint
    try:
        for version in ("v1", "v1alpha2"):
            for answer in grpc.local_messages(path, f"/runtime.{version}.ImageService/ImageFsInfo", 2 * http.TIMEOUT):
                images = _mount_point(answer, _IMAGES)
                if images:
                    return images, _mount_point(answer, _CONTAINERS) or images
    except OSError as error:
        raise Day2Error(f"the container runtime at {path} does not answer ({describe(error)})") from None
    raise Day2Error(f"the container runtime at {path} does not say where it keeps images")


def has_image(endpoint: str, image: str) -> bool:
    return any(1 in grpc.fields(answer) for answer in _about_image(endpoint, "ImageStatus", image, 30))


def pull(endpoint: str, image: str) -> None:
    """Pull as kubeadm does: with the runtime's own mirrors and credentials, and no pod's."""
    if not _about_image(endpoint, "PullImage", image, _PULL):
        raise Day2Error(f"the container runtime cannot pull {image}. Its log says why. Repair that, or load the image")


def _about_image(endpoint: str, method: str, image: str, timeout: float) -> list[bytes]:
    path, request = endpoint.partition("://")[2] or endpoint, grpc.field(1, grpc.field(1, image.encode()))
    try:
        return list(grpc.local_messages(path, f"/runtime.v1.ImageService/{method}", timeout, request))
    except OSError as error:
        raise Day2Error(f"the container runtime at {path} does not answer ({describe(error)})") from None


def _mount_point(message: bytes, number: int) -> str:
    for each in (number, *_MOUNT_POINT):
        inner = grpc.fields(message).get(each)
        message = inner if isinstance(inner, bytes) else b""
    return message.decode(errors="surrogateescape")
