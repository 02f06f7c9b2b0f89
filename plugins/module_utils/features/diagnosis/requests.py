"""Find the kubelets' requests for serving certificates that nobody has approved."""

from __future__ import annotations

from ...clients.kube import Api, requester
from ...errors import Day2Error


def waiting(api: Api) -> list[str]:
    """Return a message that names the nodes with such a request, if there are any."""
    try:
        nodes = sorted({requester(each) for each in api.serving_requests()})
    except Day2Error as error:
        return [f"It is unknown whether kubelets wait for a serving certificate ({str(error).rstrip('.')}). Run again."]
    advice = "Run day2.kubeadm.kubelet with day2_kubelet_serving: cluster, which approves them or says why not."
    return (
        [f"Requests for a kubelet's serving certificate wait, from {', '.join(nodes[:10])}. {advice}"] if nodes else []
    )
