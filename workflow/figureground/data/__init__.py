"""Sources, their readers, and the decoded image store."""
