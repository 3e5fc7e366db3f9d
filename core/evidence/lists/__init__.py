"""Whether the cases that a distance shows are worth showing, apart from any estimate."""
