"""What a program means: scenes, the reference interpreter, traces and the batch engine.

Importing this package registers the built-in operations in the table of `programs.operations`.
"""

from executor import library as library
from executor import pickling as pickling
