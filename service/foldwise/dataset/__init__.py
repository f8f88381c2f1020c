"""The columns together: which rows must stay on one side, and the model that is split and checked."""
