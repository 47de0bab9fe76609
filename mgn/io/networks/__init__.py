"""Reading network files as networkx graphs, with one module per format."""
