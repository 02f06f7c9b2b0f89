"""What the tests of upgrade share: other releases, and which versions really run."""

import re

from lab import releases

CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


def offer(cluster, version):
    """Load a release's images, since the lab has no registry. Return the variables that upgrade to it."""
    folder = releases.kubernetes(version)
    cluster.each(lambda host: releases.load_images(host.name, version), cluster.control_plane)
    cluster.each(lambda host: releases.load_images(host.name, version, "{kube-proxy,coredns}"), cluster.workers)
    return {"day2_kubernetes_version": version, "day2_binaries_dir": str(folder)}


def version_of(host, program):
    """Ask the program that the process runs."""
    printed = host.sh(f"/proc/$(pgrep -of '^(/usr/(local/)?bin/)?{program} ')/exe --version")
    return re.search(r"\d+\.\d+\.\d+", printed)[0]


def assert_runs(cluster, version):
    for host in cluster.nodes:
        programs = ("kubelet", *(CONTROL_PLANE if host in cluster.control_plane else ()))
        assert {name: version_of(host, name) for name in programs} == dict.fromkeys(programs, version), host
        assert host.sh("kubeadm version -o short") == f"v{version}"
    assert set(cluster.first.kubectl("get nodes -o jsonpath={..kubeletVersion}").split()) == {f"v{version}"}
    assert f"kubernetesVersion: v{version}" in cluster.first.kubectl("-n kube-system get cm kubeadm-config -o yaml")
    assert not cluster.first.kubectl("get nodes --field-selector spec.unschedulable=true -o name")
    cluster.assert_healthy()


def packaged(host, present, *others):
    """Put the host's programs under dpkg, held, and offer other versions in a repository.

    As some real packages do, the kubelet's restarts its unit.
    """
    script = """
        mkdir -p /srv/repo; cd /srv/repo
        for version in VERSIONS; do for name in kubeadm kubelet kubectl; do
          rm -rf /root/deb; mkdir -p /root/deb/{DEBIAN,usr/local/bin}
          cp /opt/releases/$version/$name /root/deb/usr/local/bin
          printf 'Package: %s\\nVersion: %s-1.1\\nArchitecture: all\\n' $name $version > /root/deb/DEBIAN/control
          printf 'Maintainer: lab\\nDescription: lab\\n' >> /root/deb/DEBIAN/control
          [ $name != kubelet ] || install /dev/stdin /root/deb/DEBIAN/postinst \\
            <<< $'#!/bin/sh\\nsystemctl restart kubelet'
          file=${name}_$version.deb; dpkg-deb -Znone -b /root/deb $file; cat /root/deb/DEBIAN/control >> Packages
          printf 'Filename: ./%s\\nSize: %s\\n' $file $(stat -c %s $file) >> Packages
          printf 'SHA256: %s\\n\\n' $(sha256sum < $file | cut -c-64) >> Packages
        done; done
        echo 'deb [trusted=yes] copy:/srv/repo ./' > /etc/apt/sources.list
        dpkg -i ./*_PRESENT.deb; apt-mark hold kubeadm kubelet kubectl
    """
    host.sh(script.replace("VERSIONS", " ".join((present, *others))).replace("PRESENT", present))
