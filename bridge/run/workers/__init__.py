"""Share a run's targets among processes. They compute; only the main process calls AWS and writes files."""
