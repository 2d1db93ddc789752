"""One seat's features, put together: the parts of its model and the steps of its transactions."""
