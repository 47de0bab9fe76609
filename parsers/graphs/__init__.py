"""The `Graph` type, scene graphs, node features, and conversion to and from other graph libraries."""
