"""Why a program failed, its trace, and where two runs part."""
