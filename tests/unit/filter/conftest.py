import subprocess

import pytest


@pytest.fixture(scope="session")
def openssl(tmp_path_factory):
    """Runs openssl in a folder with two CAs, and a leaf that outlives the first."""
    folder = tmp_path_factory.mktemp("openssl")

    def run(command, data=None):
        return subprocess.run(
            ["openssl", *command.split()], cwd=folder, input=data, capture_output=True, check=True
        ).stdout

    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    run(f"{new} -keyout old.key -out old.crt -subj /CN=old -days 50")
    run(f"{new} -keyout new.key -out new.crt -subj /CN=new -days 3650")
    run(
        f"{new} -keyout leaf.key -out leaf.crt -subj /CN=kube-apiserver -days 365 -CA old.crt -CAkey old.key"
        " -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:api.example.org,IP:192.0.2.10"
    )
    run.read = lambda *names: "".join((folder / name).read_text() for name in names)
    return run


@pytest.fixture(scope="session")
def pins(openssl):
    """The pins of the two CAs, by the recipe in kubeadm's manual."""
    keys = (openssl("pkey -pubin -outform der", openssl(f"x509 -in {ca}.crt -pubkey -noout")) for ca in ("old", "new"))
    return ["sha256:" + openssl("dgst -sha256 -hex", key).decode().split()[-1] for key in keys]
