"""The pages for a browser: the overview, each model's report, and the API's documentation."""
