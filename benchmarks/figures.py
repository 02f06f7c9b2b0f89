"""What all benchmarks share."""

DEFAULTS = {"ANSIBLE_PIPELINING": "False", "ANSIBLE_FORKS": "5"}
misses = []


def report(what, value, limit=None, unit="x"):
    missed = limit is not None and value > limit
    misses.extend([what] * missed)
    print(
        f"{what:<62}{value:7.2f} {unit:<3}{f'(limit {limit})' if limit is not None else ''}{'  MISSED' * missed}",
        flush=True,
    )
