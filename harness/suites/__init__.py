"""What `bench` measures: grids of contenders, races against other libraries, and experiments."""
