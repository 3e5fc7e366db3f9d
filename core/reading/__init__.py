"""From tables and a protocol to cases, a patient or added cases."""
