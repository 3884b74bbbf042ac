"""The right answers: a graph in fp32, unoptimised, run in ulpgate's own environment."""
