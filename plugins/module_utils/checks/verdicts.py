"""The verdicts of a smoke test, as the result `witnesses` shows them."""

PASSED, FAILED_BEFORE, WAIVED, NOT_OURS, SKIPPED = "passed", "failed before", "waived", "broken outside", "skipped"
