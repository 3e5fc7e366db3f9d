"""The research distances of the papers, apart from the parts of the default."""
