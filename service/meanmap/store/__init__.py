"""What is kept: records in a database, and parts of datasets as blobs."""
