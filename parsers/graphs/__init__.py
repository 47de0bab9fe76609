"""The graph type, scenes as graphs, and graphs as other libraries and the networks read them."""
