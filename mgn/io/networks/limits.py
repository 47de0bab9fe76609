"""The largest graph that can be matched. Readers check it before they build anything."""

from parsers.graphs.exchange import GraphError

MOST_NODES, MOST_EDGES = 500_000, 10_000_000
MOST_DRAWN = 400  # nodes a side


def check_size(nodes: int, edges: int = 0) -> None:
    for count, most, what in ((nodes, MOST_NODES, "nodes"), (edges, MOST_EDGES, "edges")):
        if count > most:
            raise GraphError(f"a graph has {count:,} {what} or more, and at most {most:,} can be matched")
