"""The template tags that know about accounts."""
