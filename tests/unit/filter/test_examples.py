"""The filters' examples, as ansible-doc shows them, run in a play."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import yaml
from unit.report.samples import AWKWARD, UNREAD, cert, host

FILTERS = sorted(path.stem for path in (Path(__file__).resolve().parents[3] / "plugins/filter").glob("[!_]*.py"))


def ansible(program, *args, cwd):
    command = [Path(sys.executable).with_name(program), *args]
    environment = {**os.environ, "ANSIBLE_LOCAL_TEMP": str(cwd), "ANSIBLE_REMOTE_TEMP": str(cwd)}
    done = subprocess.run(command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_examples_do_what_they_say(tmp_path, openssl, pins):
    names = [f"day2.kubeadm.{name}" for name in FILTERS]
    docs = json.loads(ansible("ansible-doc", "-t", "filter", "--json", *names, cwd=tmp_path))
    assert all(name in docs[name]["examples"] and docs[name]["return"] for name in names)
    tasks = [task for name in names for task in yaml.safe_load(docs[name]["examples"])]
    facts = [fact for task in tasks for fact in task.get("ansible.builtin.set_fact", {})]
    dump = "{{ dict(facts | zip(facts | map('extract', hostvars.cp1))) | to_json }}"
    tasks.append({"copy": {"content": dump, "dest": str(tmp_path / "facts.json")}, "vars": {"facts": facts}})

    today = datetime.now(UTC)
    checked = host(cert("apiserver", 45, today), cert("admin.conf", 300, today))
    report = {"format": 1, "hosts": {"cp1": checked, "cp2": host(cert(days=2, now=today)), AWKWARD: UNREAD}}
    variables = {"ansible_python_interpreter": sys.executable, "textfile_dir": str(tmp_path), "checked": checked}
    files = {
        "apiserver.crt": openssl.read("leaf.crt"),
        "ca.crt": openssl.read("old.crt", "new.crt"),
        "report.json": json.dumps(report),
        "hosts.yml": yaml.safe_dump({"all": {"hosts": {"cp1": variables}}}),
        "play.yml": yaml.safe_dump(
            [{"hosts": "all", "connection": "local", "gather_facts": False, "tasks": tasks}], sort_keys=False
        ),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    output = ansible("ansible-playbook", "-i", "hosts.yml", "play.yml", cwd=tmp_path)

    found = json.loads((tmp_path / "facts.json").read_text())
    row = found.pop("fleet_table").splitlines()[3]
    assert row.split()[:3] == ["cp1", "apiserver", "ok"]
    assert f'"{row}"' in output
    assert 'day2_check_success{host="cp1"} 1\n' in (tmp_path / "day2.prom").read_text()
    assert found == {
        "apiserver_names": ["api.example.org", "192.0.2.10"],
        "trusted": ["CN=old", "CN=new"],
        "pin": pins[0],
        "pins": pins,
        "short_lived": ["apiserver"],
        "urgent_hosts": [AWKWARD, "cp2"],
        "apiserver_args": [{"name": "profiling", "value": "false"}, {"name": "audit-log-maxage", "value": "30"}],
        "etcd_extra_vars": {
            "ETCD_QUOTA_BACKEND_BYTES": "8589934592",
            "ETCD_LISTEN_METRICS_URLS": "http://192.0.2.10:2381",
        },
    }
