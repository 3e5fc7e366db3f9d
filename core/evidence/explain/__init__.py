"""Why a case is close, and how an estimate came about."""
