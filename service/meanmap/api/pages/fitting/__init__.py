"""From a dataset to a fit: asking what is known about the labels, and making a request of the answers."""
