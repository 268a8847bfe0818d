"""Background work: what a kind of job provides, and the life of a job."""
