"""The kubelets' requests that nobody has approved."""

from __future__ import annotations

import contextlib

from ...clients.kube import Api, requester
from ...errors import Day2Error


def waiting(api: Api) -> list[str]:
    nodes: list[str] = []
    with contextlib.suppress(Day2Error):
        nodes = sorted({requester(each) for each in api.serving_requests()})
    advice = "Run day2.kubeadm.kubelet with day2_kubelet_serving: cluster, which approves them or says why not."
    return (
        [f"Requests for a kubelet's serving certificate wait, from {', '.join(nodes[:10])}. {advice}"] if nodes else []
    )
