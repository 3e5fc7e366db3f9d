"""Sets of codes, such as diagnoses, drugs or findings: how they are spelled and how they nest."""
