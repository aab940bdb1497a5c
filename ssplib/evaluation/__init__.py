"""Judging decisions on a log: one pricer a job, intervals, and the guard against training rows."""
