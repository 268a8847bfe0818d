"""Job execution: DBOS hands out jobs, and each runs in a child process that can be watched and killed."""
