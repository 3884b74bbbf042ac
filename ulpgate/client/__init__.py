"""The side of the API that runs in a project's own CI."""
