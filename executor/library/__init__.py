"""The built-in operations. Importing a module registers its definitions."""

from executor.library import clevr as clevr
from executor.library import gqa as gqa
from executor.library import logic as logic
from executor.library import numbers as numbers
from executor.library import owning as owning
from executor.library import space as space
