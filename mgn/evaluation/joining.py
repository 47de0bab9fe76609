"""Join the rows of a prediction file to their questions."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import chain

from mgn.datasets.records import Question
from mgn.evaluation.columns import Join
from programs.errors import InputError


def check_counting(join: Join, is_settled: bool) -> None:
    """Reject indices that may count from 1 where the questions' count from 0, or the other way round.

    Args:
        is_settled: whether the user named the column, or the question texts would reveal a wrong join.
    """
    if not all(key and key.isdecimal() and len(key) < 19 for key in chain(join.keys, join.given)):
        return
    ours, theirs = ({int(str(key)) for key in keys} for keys in (join.keys, join.given))
    first, shift = min(ours), min(theirs) - min(ours)
    if abs(shift) == 1 and not theirs <= ours and {number - shift for number in theirs} <= ours:
        raise InputError(f"its {join.column} counts from {first + shift}, but the questions' from {first}")
    # mgn's own files, keyed by question_index, may cover any subset of the questions.
    may_be_shifted = first == 0 < shift and (shift == 1 or join.column != "question_index")
    if may_be_shifted and join.by_position and not is_settled:
        raise InputError(
            f"its {join.column} has no 0, so it may count from 1, but the questions' counts from 0; "
            f"renumber it, or confirm it with --id-column {join.column}"
        )


def joined_rows(join: Join | None, rows: int, questions: Sequence[Question]) -> Sequence[int | None]:
    """Return each question's row, or None if it has none. Repeated keys are joined in order."""
    if join is None:
        if rows != len(questions):
            raise InputError(f"has {rows} answers for {len(questions)} questions, and no question_index")
        return range(rows)
    by_key: dict[str | None, deque[int]] = defaultdict(deque)
    for row, key in enumerate(join.given):
        by_key[key].append(row)
    if None in by_key:
        raise InputError(f"{len(by_key[None])} of its predictions have no {join.column}")
    asked = Counter(join.keys)
    if join.column != "question_index" and len(asked) < len(join.keys) and questions[0].origin:
        raise InputError("has only ids, which repeat among these questions; score one file at a time")
    for key, wanted in asked.items():
        if len(by_key[key]) not in (0, wanted):
            raise InputError(
                f"the {join.column} {key} has {len(by_key[key])} prediction(s) for {wanted} question(s)"
            )
    joined = [found.popleft() if (found := by_key[key]) else None for key in join.keys]
    if all(row is None for row in joined):
        raise InputError(f"none of its {join.column} values matches a question")
    return joined
