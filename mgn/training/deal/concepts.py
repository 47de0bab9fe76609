"""The concepts that the grounded losses work on, found in the training questions and their answers."""

from collections import defaultdict
from collections.abc import Iterable

import networkx as nx

from mgn.datasets.records import Question
from mgn.reasoners.deal.words import split_words


def find_attributes(questions: Iterable[Question]) -> list[list[str]]:
    """Find groups of mutually exclusive concepts, such as the colours, with the largest group first.

    A concept is an answer that questions also use as a word, which "yes" and "3" are not. Two concepts are
    values of one attribute if they answer the same question in different pictures.
    """
    answers = defaultdict(set)
    for question in questions:
        answers[question.question].add(question.answer)
    words = {word for text in answers for word in split_words(text)}
    alternatives = nx.Graph()
    for some in answers.values():
        nx.add_path(alternatives, some & words)
    groups = [sorted(group) for group in nx.connected_components(alternatives) if len(group) > 1]
    return sorted(groups, key=lambda group: (-len(group), group))
