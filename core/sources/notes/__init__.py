"""Free text as features."""
