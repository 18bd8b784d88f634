"""A user's file or frame becomes one `Dataset`, with an account of every decision.

files, header, sheet, margins  bytes to columns under a header
columns, screening             what a column is, and whether a model should see it
target, leaks, structure       what is predicted, what gives it away, which rows belong together
names, choices, prepared       what the user has said; all of it, in order

What a value means is decided by `ensembles.reading`, as it is for the estimators.
Later rows are read by `ensembles.serving`, so that a saved model needs nothing from here.
"""
