"""The pages of datasets: uploading a file, seeing how it was read, correcting that, and deleting it."""
