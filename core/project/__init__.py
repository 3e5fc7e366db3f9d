"""What is open and what is saved."""
