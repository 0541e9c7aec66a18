"""The public Python calls, one module per job."""
