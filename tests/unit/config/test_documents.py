import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config import documents
from ansible_collections.day2.kubeadm.plugins.module_utils.config.rewrite import rewrite
from ansible_collections.day2.kubeadm.plugins.module_utils.config.text import MAX_BYTES
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from unit.config.shapes import cases

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))


@cases(
    "data, reason",
    {
        "too large": (b"#" * (MAX_BYTES + 1), "limit of 4 MiB"),
        "too deep": ("[" * 100_000, "limit of 64 levels"),
        "alias bomb": (BOMB, "limit of 200000 values"),
        "long text, aliased often": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "limit of 200000 values"),
        "alias loop": ("a: &a [*a]", "refers to itself"),
        "repeated key": ("a: 1\nb: 2\na: 3\n", "line 3 repeats a key"),
        "tabs": ("a:\n\tb: 1\n", "near line 2 .*tabs"),
        "pasted from a web page": ("a:\n\xa0\xa0b: 1\n", "line 2 has non-breaking spaces"),
        "non-breaking space after a key": ("a:\xa01\nb: 1\n", "non-breaking spaces"),
        "code fence": ("```yaml\na: 1\n```\n", "Markdown"),
        "one level too deep": ("[" * 65 + "]" * 65, "limit of 64 levels"),
        "merge conflict": ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", "merge conflict"),
        "template": ("a: {{ b }}\n", "template"),
        "vault": ("a: 1\nb: !vault x\n", "line 2 has a YAML tag"),
        "Latin-1": (b"a: 1\n# ge\xe4ndert\n", "line 2 is not UTF-8"),
        "NUL bytes": (b"a: 1\n\0\0", "control character"),
    },
)
def test_refused(data, reason):
    with pytest.raises(FormatError, match=reason):
        documents.load_all(data)


def test_scalars_are_read_as_go_reads_them():
    assert documents.load_all("[2024-01-02, 12:30, 0600, n, off, 1.10, =]") == [
        ["2024-01-02", "12:30", 384, False, False, 1.1, "="]
    ]


@pytest.mark.parametrize("text", ["y", "no", "1e3", "0o17", "0X1F", "08", "null", ""])
def test_text_that_go_would_take_for_something_else_is_quoted(text):
    assert documents.dump([text]) == f"- '{text}'\n"


@cases(
    "before, new, after",
    {
        "scalar": ("a: 1  # why\n", {"a": 2}, "a: 2  # why\n"),
        "tab before a comment": ("a: 1\t# why\n", {"a": 2}, "a: 2\t# why\n"),
        "empty map filled": ("a: {}  # why\n", {"a": {"b": 1}}, "a:  # why\n  b: 1\n"),
        "null filled": ("a:  # why\nc: 1\n", {"a": [1], "c": 1}, "a:  # why\n- 1\nc: 1\n"),
        "indented list": ("a:\n    - x\n    # why\n    - z\n", {"a": ["z", "w"]}, "a:\n    # why\n    - z\n    - w\n"),
        "first key of an item goes": ("# why\na:\n- b: 1\n  c: 2\n", {"a": [{"c": 2}]}, "# why\na:\n- c: 2\n"),
        "after a block of text": ("a: |\n  x\n# why\n", {"a": "x\n", "b": 1}, "a: |\n  x\nb: 1\n# why\n"),
        "beside a merge": (
            "a: &a {b: 1}\nc:\n  <<: *a\n  d: 1\n",
            {"a": {"b": 1}, "c": {"b": 1, "d": 2}},
            "a: &a {b: 1}\nc:\n  <<: *a\n  d: 2\n",
        ),
        "list in a list": ("# why\na:\n- - 1\n", {"a": [[0, 1]]}, "# why\na:\n- - 0\n  - 1\n"),
        "JSON": ('{"a": 1}', {"a": 2}, "a: 2\n"),
    },
)
def test_rewrite(before, new, after):
    assert rewrite(before, new) == after


def test_editing_one_use_of_an_alias_leaves_the_other():
    text = "a: &x\n  v: 1\nb: *x\n"
    data = documents.load(text, "a test")
    data["b"]["v"] = 2
    assert documents.load_all(rewrite(text, data)) == [{"a": {"v": 1}, "b": {"v": 2}}]
