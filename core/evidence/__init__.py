"""What the neighbours say: estimates, reasons and doubt."""
