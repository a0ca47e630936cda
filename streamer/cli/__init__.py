"""The `affect` command. Modules here import heavy parts late, so that `--help` is quick."""
