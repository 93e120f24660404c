"""Four tables from published tutorials, and their printed figures reproduced by the library."""
