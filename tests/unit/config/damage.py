"""Strategies that damage a good file."""

from hypothesis import strategies as st

_SCRAPS = [*"\n\t\r\0:-#'\"\\[]{}&*!|>$= ", "\xa0", "\ufeff", "\x85", ": ", "- ", "&a ", "*a", "<<: ", "---\n", "? "]
_VALUES = [
    "",
    "null",
    "[]",
    "{}",
    "1",
    "true",
    "x",
    "[1]",
    "[{}]",
    "{a: b}",
    "[[a]]",
    "|",
    "{name: []}",
    "[{name: {}}]",
]


@st.composite
def damaged(draw, texts):
    lines = draw(st.sampled_from(texts)).split("\n")
    random = draw(st.randoms(use_true_random=True))  # seeded by hypothesis, and spread evenly over the file
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(lines))
        line, end = lines[at], at + 1
        cut, head = random.randint(0, len(line)), line.partition(":")[0]
        indent = line[: len(line) - len(line.lstrip())]
        children = (f"{indent} ", f"{indent}- ")
        while end < len(lines) and lines[end].startswith(children):
            end += 1
        start, stop, new = random.choice(
            [
                (at, at + 1, [""]),
                (at, at + 1, [line, line]),
                (at, at + 1, ["  " + line]),
                (at, at + 1, [line[2:]]),
                (at, at + 1, [line[:cut] + random.choice(_SCRAPS) + line[cut:]]),
                (at, len(lines), [line[:cut]]),
                *[(at, end, [f"{head}: {random.choice(_VALUES)}"])] * 4,
            ]
        )
        lines[start:stop] = new
    return "\n".join(lines).encode()
