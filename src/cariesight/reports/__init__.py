"""What people look at: overlays, pages, tables and plots."""
