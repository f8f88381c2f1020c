"""One column at a time: Arrow values to ids, numbers, times and labels, or a refusal that names the rows."""
