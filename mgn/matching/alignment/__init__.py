"""Matching two graphs without training. Begin at `solver.solve`, which calls the rest in this order:

1. `exact` looks for a match that keeps everything, with `isomorphism` and `subgraphs`.
2. `problem` turns the graphs into arrays, and `likelihood` scores an assignment of them.
3. `approximate` runs a `search` for the likeliest assignment. `small` does that for many small pairs at once.
4. `symmetry` and `rivals` count the partners that are as good as each pair's.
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
    A promising pair; the few dozen pairs that grow around it on trial; a first image of the whole graph.
child
    An image that is grown anew from a few pairs of another.
rival
    An image that puts a large part of the graph elsewhere than the best one does.
pattern
    A graph of up to `problem.PATTERN_NODES` nodes, which is looked for everywhere in the other.
"""
