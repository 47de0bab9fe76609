"""Formatting a data check as text and as JSON."""

from collections import Counter
from dataclasses import asdict

from mgn.evaluation.checking import DataCheck
from mgn.reports.accuracy import printable
from mgn.reports.table import format_table

_SHOWN_ANSWERS, _SHOWN_WORDS = 5, 20


def format_check(check: DataCheck) -> str:
    parts = [
        format_table(("what", "count"), [(name, count) for name, count in check.counts.items() if count])
    ]
    if check.answers:
        rows = [
            (kind, found.total(), len(found), _shares(found)) for kind, found in sorted(check.answers.items())
        ]
        parts.append(format_table(("question type", "questions", "answers", "most common"), rows))
    words = [f"{printable(word)} ({count})" for word, count in check.unknown_words.most_common(_SHOWN_WORDS)]
    more = len(check.unknown_words) - len(words)
    if check.has_checked_words:
        parts.append(f"Unknown words: {', '.join(words) or 'none'}{f', and {more} more' if more else ''}.")
    for kind, fault in check.faults.items():
        parts.append(
            "\n  ".join([f"{kind.capitalize()}: {fault.count:,}, such as", *map(printable, fault.examples)])
        )
    return "\n\n".join(parts if check.faults else [*parts, "No faults."])


def _shares(answers: Counter[str]) -> str:
    common = answers.most_common(_SHOWN_ANSWERS)
    return ", ".join(f"{printable(answer)} ({count / answers.total():.0%})" for answer, count in common)


def check_json(check: DataCheck) -> dict[str, object]:
    return {
        "counts": check.counts,
        "answers": check.answers,
        "unknown_words": dict(check.unknown_words.most_common()),
        "faults": {kind: asdict(fault) for kind, fault in check.faults.items()},
    }
