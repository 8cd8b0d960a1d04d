"""Config, session, job runner and command line."""
