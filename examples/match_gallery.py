"""Match some of networkx's sample graphs, and draw the results into the given folder, or into gallery/."""

import random
import sys
from pathlib import Path

import networkx as nx

import mgn

folder = Path(sys.argv[1] if sys.argv[1:] else "gallery")
folder.mkdir(parents=True, exist_ok=True)
rng = random.Random(0)


def anonymous(graph, lost):
    """Return a copy with numbered nodes and ``lost`` fewer edges, and the number that each node got."""
    numbers = {name: number for number, name in enumerate(rng.sample(list(graph), len(graph)))}
    edges = rng.sample(list(graph.edges(data=True)), len(graph.edges) - lost)
    copy = nx.empty_graph(len(graph))
    copy.add_edges_from((numbers[u], numbers[v], held) for u, v, held in edges)
    return copy, numbers


def show(name, result, truth=None):
    right = f", {len(result.assignment.items() & truth.items())} of {len(truth)} nodes right" if truth else ""
    print(f"{name}: {result.edges_kept} edges kept, exact: {result.exact}{right}")
    (folder / f"{name}.svg").write_text(result.draw(), encoding="utf-8")


# Who is who, from weighted edges alone?
novel = nx.les_miserables_graph()
copy, numbers = anonymous(novel, lost=12)
show("les-miserables", mgn.match(novel, copy), numbers)

# A pattern: five families that are married in a ring.
families = nx.florentine_families_graph()
show("ring-of-five", mgn.match(nx.cycle_graph(5), families))

# A dodecahedron has 120 symmetries. Three seeds rule out all but one.
solid = nx.dodecahedral_graph()
copy, numbers = anonymous(solid, lost=0)
show("dodecahedron", mgn.match(solid, copy, seeds={node: numbers[node] for node in (0, 1, 2)}), numbers)

# Nodes match only within the club that they joined.
club = nx.karate_club_graph()
copy, numbers = anonymous(club, lost=6)
nx.set_node_attributes(copy, {numbers[node]: side for node, side in club.nodes(data="club")}, "club")
show("karate-club", mgn.match(club, copy, node_label="club"), numbers)

print("from a house to a bull:", *mgn.edit_path(nx.house_graph(), nx.bull_graph()).edits)
