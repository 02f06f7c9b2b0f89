import csv
import io

import pytest
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.files import render
from unit.report.samples import NOW, cert, host, mixed_fleet

FREE_TEXT = ("host", "name", "reason", "path", "subject", "issuer", "sans")


def read(hosts):
    return list(csv.DictReader(io.StringIO(render(hosts, NOW)["report.csv"], newline="")))


def cells(text):
    """What becomes of the text in each column that can hold anything."""
    fields = dict.fromkeys(("reason", "path", "subject", "issuer"), text)
    (row,) = read({text: host(cert(text, sans=[text], **fields))})
    return {row[column] for column in FREE_TEXT}


def test_there_is_a_row_for_each_certificate_and_unknown_host():
    rows = read(mixed_fleet())
    assert len(rows) == 9
    assert {key: value for key, value in rows[0].items() if value} == {
        "host": "unread",
        "status": "unknown",
        "reason": "timed out",
    }
    assert [(row["host"], row["days_left"]) for row in rows[1:4]] == [("lost", ""), ("late", "'-2"), ("soon", "'5")]


def test_lists_zero_and_false_are_written():
    (row,) = read({"a": host(cert(days=0, sans=["api", "192.0.2.1"], key_type="EC", key_size=256))})
    columns = ("sans", "days_left", "is_ca", "key_type", "key_size")
    assert [row[column] for column in columns] == ["api 192.0.2.1", "'0", "'False", "EC", "'256"]


@pytest.mark.parametrize("start", ["", " ", "\t", "\r", "\n", " \t ", "\N{NO-BREAK SPACE}"])
@pytest.mark.parametrize("sign", ["=", "+", "-", "@", "\N{FULLWIDTH EQUALS SIGN}"])
def test_no_cell_is_a_formula(start, sign):
    assert {cell.replace(" ", "") for cell in cells(f"{start}{sign}A1")} == {f"'{sign}A1"}


@pytest.mark.parametrize("text", ["1e5", "0012", ".5", "(1)", "$1", "1-2", "TRUE", "mar-1", "Dec1", "#N/A", "'quoted"])
def test_what_a_spreadsheet_would_convert_is_marked(text):
    assert cells(text) == {f"'{text}"}


@pytest.mark.parametrize("text", ["cp1", "/etc/ca.crt", 'CN=a,O="b",=c', "master-1", "café"])
def test_plain_text_is_unchanged(text):
    assert cells(text) == {text}


@pytest.mark.parametrize("digits", ["1e5", "0012", "AB12"])
def test_serials_and_fingerprints_are_always_marked(digits):
    (row,) = read({"a": host(cert(serial=digits, fingerprint_sha256=digits))})
    assert row["serial"] == row["fingerprint_sha256"] == f"'{digits}"


def test_a_cell_is_one_line():
    assert cells("a\r\n=b\tc") == {"a =b c"}
