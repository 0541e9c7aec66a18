"""Matching, scores, intervals and comparisons of raters."""
