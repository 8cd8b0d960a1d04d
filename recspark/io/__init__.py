"""Reading inputs and publishing results: the only code that touches users' paths."""
