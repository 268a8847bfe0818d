"""The jobs that learn or predict. Each checks a request, calls the pipeline and stores what it returns."""
