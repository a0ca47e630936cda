"""The browser view, which serves the live page, the overlay and the report."""
