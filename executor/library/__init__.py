"""The built-in operations. Importing a module enters its definitions in the table."""

from executor.library import clevr as clevr
