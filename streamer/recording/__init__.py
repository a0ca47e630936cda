"""Sessions on disk: writing, reading, replaying and exporting them."""
