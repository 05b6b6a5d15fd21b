"""What the installers share: planning edits, editing JSON settings, and trial runs."""
