"""The pages for a browser: the console, each model's report, and the API's documentation."""
