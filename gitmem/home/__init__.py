"""Settings, the project and its roots, session state and the work queue."""
