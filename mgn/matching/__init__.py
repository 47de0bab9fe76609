"""Graph matching, independent of CLEVR and of any other dataset."""
