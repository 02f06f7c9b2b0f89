"""What the simulation records, however its run is cut short, is given to real kubeadm."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml
from cluster.flags import by_kubeadm, flags_in, recorded

TESTS = Path(__file__).parents[3] / "tests"


def test_kubeadm_writes_the_encryption_flag_and_its_mount_after_every_cut(cluster):
    path = os.pathsep.join((str(TESTS), os.environ["ANSIBLE_COLLECTIONS_PATH"]))
    command = [sys.executable, "-m", "simulation.records"]
    endings = json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": path}))
    assert len(endings) > 100
    for text in set(endings):
        config = {**yaml.safe_load(recorded(cluster)), "apiServer": yaml.safe_load(text)["apiServer"]}
        container = by_kubeadm(cluster.first, config, "kube-apiserver")
        (keys,) = flags_in(container)["--encryption-provider-config"]
        assert any(keys.startswith(each["mountPath"] + "/") for each in container["volumeMounts"])
