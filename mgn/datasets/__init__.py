"""Questions, scenes and regions, in the files of each data set."""
