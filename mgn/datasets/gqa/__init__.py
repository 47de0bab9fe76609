"""GQA (Hudson and Manning, 2019), and the sets that are made from it."""
