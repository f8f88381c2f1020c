"""The statistics of /scores: intervals and paired tests that take the group as the unit."""
