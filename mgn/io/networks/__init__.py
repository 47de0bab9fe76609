"""Networks in files, as networkx graphs: one module for each layout."""
