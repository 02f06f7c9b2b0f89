"""day2_graceful_shutdown, on a folder like /etc/kubernetes."""

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config import shutdown
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from unit.host.folder import Folder

API, GRACE = "kube-apiserver", "terminationGracePeriodSeconds"
ALWAYS = {"--shutdown-delay-duration=5s", "--shutdown-send-retry-after=true"}
WATCHES = "--shutdown-watch-termination-grace-period=10s"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def spec(folder):
    return yaml.safe_load((folder.root / f"manifests/{API}.yaml").read_text())["spec"]


def shutdown_flags(folder):
    return {word for word in spec(folder)["containers"][0]["command"] if word.startswith("--shutdown")}


def patched_grace(folder):
    return yaml.safe_load((folder.root / f"patches/{API}-day2+strategic.yaml").read_text())["spec"][GRACE]


def edit(folder, old, new):
    path = folder.root / f"manifests/{API}.yaml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(("tag", "more"), [("v1.26.15", []), ("v1.27.0", [WATCHES]), ("latest", [])])
def test_only_the_flags_that_the_version_is_known_to_have(folder, tag, more):
    edit(folder, "v1.34.3", tag)
    done = folder.flags(API, graceful="4500ms")
    assert shutdown_flags(folder) == {*ALWAYS, *more} and spec(folder)[GRACE] == patched_grace(folder) == 70
    assert {f"--{each['name']}={each['value']}" for each in done["lasting"][API]["args"]} == {*ALWAYS, *more}
    assert not folder.flags(API, graceful="5s")["changed"]


def test_the_operators_own_flags_win_and_the_grace_follows_them(folder):
    folder.flags(API, graceful="5s", args={"shutdown-delay-duration": "20s", "request-timeout": "2m"})
    assert "--shutdown-delay-duration=20s" in shutdown_flags(folder)
    assert spec(folder)[GRACE] == patched_grace(folder) == 145


def test_a_grace_that_an_upgrade_has_dropped_comes_back_and_a_longer_one_stays(folder):
    folder.flags(API, graceful="5s")
    edit(folder, f"{GRACE}: 70", "priority: 1")
    assert folder.flags(API, graceful="5s")["changed"] and spec(folder)[GRACE] == 70
    edit(folder, f"{GRACE}: 70", f"{GRACE}: 200")
    folder.flags(API, graceful="5s")
    assert spec(folder)[GRACE] == patched_grace(folder) == 200


def test_a_rollback_takes_all_of_it_back(folder):
    before = folder.contents()
    folder.turn(run_id="one", flags={API: {"graceful": "5s"}})
    folder.turn(undo_run="one")
    assert folder.contents() == before


def test_other_components_are_left_alone_and_a_bare_number_is_refused(folder):
    assert not folder.flags("kube-scheduler", graceful="5s")["changed"]
    with pytest.raises(Day2Error, match="not a duration"):
        folder.flags(API, graceful="5")


def histogram(verb, **counts):
    """Each keyword, such as s4, has the number of requests in the bucket that ends at so many seconds."""
    total, lines = 0, []
    for bound in (1, 2, 4, 10, 60):
        total += counts.get(f"s{bound}", 0)
        lines.append(f'{shutdown.DURATIONS}{{subresource="",verb="{verb}",le="{bound}"}} {total:g}\n')
    return lines


@pytest.mark.parametrize(
    ("metrics", "seconds"),
    [
        ([], 2),
        (histogram("GET", s1=5e6), 2),
        (histogram("GET", s1=5e6) + histogram("PATCH", s4=3000), 4),
        (histogram("LIST", s4=3000, s10=100), 10),
        (histogram("GET", s1=5000, s10=1), 2),
        (histogram("WATCH", s60=5000), 2),
    ],
)
def test_the_default_grace_is_what_the_requests_of_an_hour_have_needed(metrics, seconds):
    assert shutdown.grace_for(metrics, uptime=3600) == seconds
