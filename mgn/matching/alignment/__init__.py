"""Matching two graphs without training. Begin at `solver.solve`, which calls the rest in this order:

1. `exact` looks for a match that keeps everything, with `isomorphism` and `subgraphs`.
2. `problem` turns the graphs into arrays, and `likelihood` scores an assignment between them.
3. `approximate` runs a `search` for the likeliest assignment. `small` does that for many small pairs at once.
4. `symmetry` and `rivals` count the alternative partners that fit each node equally well.
5. `evidence` describes each pair, and `confidence` turns that into a probability and a warning.

`parallel` spreads the work over threads and workers, and `progress` reports it.

These words are used throughout. The source has n nodes and the target m.

image
    An assignment [n]: each source node's target node, or -1.
link
    An edge as one of its nodes sees it, so that an edge is two links.
class, kind
    Nodes match only within their class. Edges with the same label, weight and features are of one kind.
anchor, patch, start
    A promising node pair; the few dozen pairs grown around it as a trial; an initial image of the graph.
child
    An image that is regrown from a few pairs of another image.
rival
    An image that maps a large part of the graph differently from the best image.
pattern
    A graph of up to `problem.PATTERN_NODES` nodes, which is searched for throughout the other graph.
"""
