import json
import re
from html.parser import HTMLParser

from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.files import render
from unit.report.samples import AWKWARD, NOW, UNREAD, cert, host, mixed_fleet


class Page(HTMLParser):
    """Each element as (tag, attributes, the tags and classes above it), and each text with what is above it."""

    def __init__(self, hosts):
        super().__init__()
        self.open, self.elements, self.texts = [], [], []
        self.source = render(hosts, NOW)["report.html"]
        self.feed(self.source)
        assert not self.open

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.elements.append((tag, attributes))
        if tag != "meta":
            self.open.append((tag, attributes.get("class", "")))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        self.texts.append((data, " ".join(f"{tag}.{name}".rstrip(".") for tag, name in self.open)))

    def under(self, pattern):
        return [text for text, path in self.texts if re.search(pattern, path)]


def test_json_holds_the_results_unchanged():
    files = render(mixed_fleet(), NOW)
    assert sorted(files) == ["report.csv", "report.html", "report.json", "report.prom"]
    assert json.loads(files["report.json"]) == {
        "format": 1,
        "generated": "2030-03-01T00:00:00Z",
        "findings": [],
        "hosts": mixed_fleet(),
    }


def test_hosts_are_listed_most_urgent_first_with_their_state():
    page = Page({**mixed_fleet(), "bare": host()})
    assert list(zip(page.under("summary.row b$"), page.under("summary.row span span.badge"), strict=True)) == [
        ("unread", "unknown"),
        ("lost", "missing"),
        ("late", "expired"),
        ("soon", "due"),
        ("stale", "restart"),
        ("turning", "rotating"),
        ("bare", "empty"),
        ("fine", "ok"),
    ]


def test_a_host_that_was_only_partly_read_is_not_fine():
    page = Page({"a": {**UNREAD, "certificates": [cert()]}})
    assert page.under("summary.row span span.badge") == ["unknown"]
    assert page.under("code$") == ["ansible-playbook -i INVENTORY day2.kubeadm.check"]


def test_marks_line_up_with_the_axis():
    page = Page({"a": host(*(cert(f"c{days}", days) for days in (-9000, 0, 7, 30, 90, 365, 3650, 900000)))})
    places = [(tag, float(each["style"][5:-1])) for tag, each in page.elements if "style" in each]
    first, *marks, last = sorted(at for tag, at in places if tag == "i")
    assert marks == [at for tag, at in places if tag == "span"]
    assert 0 < first < marks[0] and marks[-1] < last < 100


def test_the_page_shows_key_signature_and_fingerprint_where_there_are_any():
    fields = {"key_type": "EC", "key_size": 256, "signature_algorithm": "rsassaPss", "fingerprint_sha256": "ab" * 32}
    page = Page({"a": host(cert(**fields), cert("older"), cert("lost", None, **dict.fromkeys(fields)))})
    assert page.under("td div$") == ["EC 256", "rsassaPss"]
    assert page.under("td.digest$") == ["ab" * 32]


def test_users_text_stays_text():
    def fleet(text):
        fields = dict.fromkeys(("path", "subject", "issuer", "reason", "key_type", "fingerprint_sha256"), text)
        results = host(cert(text, 3, **fields), notes=[text], pending_restarts=[text], restart_reasons={text: text})
        return {text: results, "other": {**UNREAD, "unknown": text}}

    awkward, plain = Page(fleet(AWKWARD)), Page(fleet("PLAIN"))
    assert [(tag, list(each)) for tag, each in awkward.elements] == [(tag, list(each)) for tag, each in plain.elements]
    assert awkward.under("body") == [text.replace("PLAIN", AWKWARD) for text in plain.under("body")]
    assert awkward.under("code$") == plain.under("code$")


def test_a_file_name_that_is_not_utf8_can_be_written():
    files = render({"a": host(cert(path="/pki/caf\udce9.crt"))}, NOW)
    assert all(b"/pki/caf" in text.encode() for text in files.values())


def test_the_page_loads_nothing():
    page = Page(mixed_fleet())
    assert not [tag for tag, each in page.elements if tag in ("script", "link") or {"src", "href"} & set(each)]
    assert not re.search(r"url\(|@import|https?:", page.source)


def test_of_500_hosts_only_healthy_ones_are_folded():
    page = Page({f"n{number:03}": host(cert(days=3 if number >= 460 else 300)) for number in range(500)})
    assert page.under("section details.host summary.row b$") == [f"n{number}" for number in range(460, 500)]
    assert len(page.under("details.more details.host summary.row b$")) == 460
    assert page.under("li div div$") == ["apiserver is due on n460, n461, n462 and 37 more"]
