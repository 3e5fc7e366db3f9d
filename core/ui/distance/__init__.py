"""The parts of the Distance page."""
