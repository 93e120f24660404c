"""Each peer library in its fastest configuration that does the same job. A module is imported only by its job."""
