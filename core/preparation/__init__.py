"""Encoding, imputation and selection: fitted on some cases, then applied to any."""
