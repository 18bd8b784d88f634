"""A user's file or frame becomes one `Dataset`, with an account of every decision.

files, sheet, batches     bytes to cells under a header
numbers, dates, labels    cells to values, by one convention for each column
columns, screening        what a column is, and whether a model should see it
target, leaks, structure  what is predicted, what gives it away, which rows belong together
choices, prepared         what the user has said; all of it, in order
encoding                  later rows, read as those were
"""
