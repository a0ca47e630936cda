"""What every part needs: time units, paths, safe writing, tables, networks and jobs."""
