"""Formatting an evaluation as text and as JSON."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.scoring import NOT_TRAINED_ON, TRAINED_ON, UNBALANCED, Evaluation
from mgn.reports.table import format_table

if TYPE_CHECKING:
    from mgn.evaluation.parsing import ParserScore

_COLUMNS = ("right", "of", "accuracy %", "95% interval")


def format_evaluation(result: Evaluation) -> str:
    """Format the details first and the summary last, where it stays visible in a terminal."""
    groups = {"family": result.by_family, "program steps": result.by_length, "question type": result.by_type}
    groups |= {"Φ on a mention by": result.grounding, "questions": result.parts}
    parts = [accuracy_table(title, rows) for title, rows in groups.items() if rows]
    total = result.accuracy.total
    if len(result.by_confidence) > 1:
        rows = [
            (f"{floor:.6g}", f"{100 * kept.total / total:.1f}", *_cells(kept))
            for floor, kept in result.by_confidence.items()
        ]
        parts.append(format_table(("confidence at least", "kept %", *_COLUMNS), rows))
    if result.mistakes:
        parts.append(format_table(("cause", "wrong cases"), result.causes.items()))
    generated = {0: "", total: " generated"}.get(result.generated, f" ({result.generated:,} generated)")
    kind = f" {result.dataset}" if result.dataset else generated
    summary = [f"{total:,}{kind} questions, from {result.source}; {result.unanswered:,} got no answer."]
    if not result.zero_shot:
        summary.append("Not zero-shot: the model was tuned, or trained on generated questions.")
    if left_out := result.parts.get(UNBALANCED):
        summary.append(f"As in GQA's own script, {left_out.total:,} more are not balanced, and stand apart.")
    if seen := result.parts.get(TRAINED_ON):
        others = result.parts.get(NOT_TRAINED_ON, "there is no question")
        summary.append(f"{seen.total:,} are on images that the model trained on. On other images: {others}")
    if result.parser:
        summary.append(format_parser_score(result.parser))
    if result.programs:
        summary.append(f"Exact programs: {result.programs}")
        summary.append(f"Exact but for the order of two inputs: {result.programs_in_any_order}")
    summary.append(f"{'Soft accuracy' if result.dataset == 'VQAv2' else 'Accuracy'}: {result.accuracy}")
    return "\n\n".join([*parts, "\n".join(summary)])


def accuracy_table(title: str, rows: Mapping[str, Accuracy]) -> str:
    return format_table((title, *_COLUMNS), [(printable(name), *_cells(row)) for name, row in rows.items()])


def format_parser_score(score: "ParserScore") -> str:
    shares = f"precision {score.precision:.2%}, recall {score.recall:.2%}, F1 {score.f1:.2%}"
    return f"Objects in {score.images:,} images: {shares}"


def printable(text: str) -> str:
    """Escape text from a file if it has control characters that a terminal would act on."""
    return text if text.isprintable() else repr(text)


def _cells(accuracy: Accuracy) -> tuple[object, ...]:
    low, high = accuracy.interval
    return accuracy.right, accuracy.total, f"{100 * accuracy.value:.2f}", f"{100 * low:.1f}-{100 * high:.1f}"


def evaluation_json(result: Evaluation) -> dict[str, object]:
    groups = {"by_type": result.by_type, "by_family": result.by_family, "by_length": result.by_length}
    groups |= {"grounding": result.grounding, "parts": result.parts}
    return {
        **result.accuracy.to_json(),
        "dataset": result.dataset,
        "source": result.source,
        "generated": result.generated,
        "zero_shot": result.zero_shot,
        "unanswered": result.unanswered,
        "exact_programs": result.programs and result.programs.to_json(),
        "programs_in_any_order": result.programs_in_any_order and result.programs_in_any_order.to_json(),
        **{title: {name: row.to_json() for name, row in rows.items()} for title, rows in groups.items()},
        "by_confidence": [
            {"at_least": floor, **kept.to_json()} for floor, kept in result.by_confidence.items()
        ],
        "causes": result.causes,
        "parser": result.parser and asdict(result.parser),
    }
