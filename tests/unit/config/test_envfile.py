import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubespray_env
from ansible_collections.day2.kubeadm.plugins.module_utils.config.envfile import EnvFile, flags_of
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from unit.config.shapes import UNTIDY, cases, etcd_env


@cases(
    "text, value",
    {
        "spaces around": ("  A = 1 \t", "1"),
        "last wins": ("A=1\nA=2", "2"),
        "comments": ("A=1\n#A=2\n ;A=3", "1"),
        "a hash is part of the value": ("A=1 # no", "1 # no"),
        "single quotes": ("A='a\\\" '", 'a\\" '),
        "double quotes": (r'A="a\"\$\n"', r'a"$\n'),
        "quotes inside are plain": ('A=a"b"', 'a"b"'),
        "continued": ("A=a,\\\nb", "a,b"),
        "quoted across lines": ('A="a\nB=b"', "a\nB=b"),
        "escaped space, then padding": ("A=a\\  ", "a "),
        "escaped backslash, then padding": ("A=a\\\\ ", "a\\"),
        "inside the value of a bad name": ('A=1\nb-c="\nA=2\n"', "1"),
        "empty": ("A=", ""),
    },
)
def test_read_as_systemd_does(text, value):
    assert EnvFile(text).values == {"A": value}


@cases(
    "data, reason",
    {
        "export": ("\nexport ETCD_NAME=a", "line 2 starts with `export`"),
        "YAML": ("ETCD_NAME: a", "line 1 is not plain NAME=value"),
        "non-breaking space": ("\xa0ETCD_NAME=a", "unseen character"),
        "open quote": ('A=1\nB="a\n', "line 2 opens a quote"),
        "last backslash": ("A=a\\", "ends the file with a backslash"),
        "continued comment": ("#A=a\\\nB=b", "some versions of systemd"),
        "Latin-1 value": (b"A=\xe4", "line 1 is not UTF-8"),
        "UTF-16 without a mark": ("A=1".encode("utf-16-le"), "NUL bytes"),
    },
)
def test_refused(data, reason):
    with pytest.raises(FormatError, match=reason):
        EnvFile(data)


@cases("untidy", UNTIDY)
def test_untidy_files_read_alike(untidy):
    assert EnvFile(untidy(etcd_env())).values == EnvFile(etcd_env()).values


def test_set_changes_only_what_counts():
    env = EnvFile(b'# ge\xe4ndert\nA=1\nB=1\nA=2\nB=2\nC="3"')
    for key, value in {"A": "9", "B": None, "C": "3", "D": " x"}.items():
        env.set(key, value)
    assert env.render() == b'# ge\xe4ndert\nA=1\nA=9\nC="3"\nD=" x"\n'


def test_a_new_line_is_not_swallowed_by_a_continued_comment():
    env = EnvFile("#A=a,\\")
    env.set("B", "1")
    assert env.render() == b"#A=a,\\\n\nB=1\n"


def test_what_looks_like_a_comment_is_warned_of():
    (warning,) = EnvFile("# fine\nETCD_A=a#b\nETCD_B=b  # checked\n").warnings
    assert "part of ETCD_B's value" in warning


def test_flags():
    assert flags_of({"ETCD_LOG_LEVEL": "info", "ETCD_NAME": "", "ETCDCTL_KEY": "/a"}) == {"log-level": ["info"]}


METRICS, CIPHERS = "ETCD_LISTEN_METRICS_URLS=http://0.0.0.0:2381\n", "ETCD_CIPHER_SUITES=A,B\n"
EXTRA = "ETCD_SNAPSHOT_COUNT=5\nETCD_B=True\n"


@cases(
    "before, after",
    {
        "fresh": (etcd_env(), etcd_env(METRICS, extra=EXTRA)),
        "with cipher suites": (etcd_env(ciphers=CIPHERS), etcd_env(METRICS, CIPHERS, EXTRA)),
        "other values and order": (
            etcd_env(METRICS.replace("2381", "1"), extra="ETCD_B=1\nETCD_SNAPSHOT_COUNT=1\n"),
            etcd_env(METRICS, extra=EXTRA),
        ),
        "another's line stays": (etcd_env(extra="ETCD_C=1\n"), etcd_env(METRICS, extra=EXTRA + "ETCD_C=1\n")),
        "the events file ends with the block": (
            "ETCD_METRICS=basic\nETCD_PEER_CLIENT_CERT_AUTH=True\n\n\n",
            f"ETCD_METRICS=basic\n{METRICS}ETCD_PEER_CLIENT_CERT_AUTH=True\n\n\n{EXTRA}",
        ),
        "not Kubespray's layout": ("ETCD_NAME=a\n", f"ETCD_NAME=a\n{METRICS}{EXTRA}"),
    },
)
def test_values_land_where_kubespray_puts_them(before, after):
    env = EnvFile(before)
    kubespray_env.set_metrics_urls(env, "http://0.0.0.0:2381")
    kubespray_env.set_extra_vars(env, {"ETCD_SNAPSHOT_COUNT": "5", "ETCD_B": "True"})
    assert env.render().decode() == after
