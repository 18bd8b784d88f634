"""The one rule for what a column is, and for when two values are the same level.

The estimators, `compare` and `predict` all read by it: a file, a frame or a record.

frames                  any container, opened as columns
cells                   a column's distinct values; which of them are gaps
kinds                   whether a column holds numbers, dates or labels
numbers, dates, levels  how each of those is learned from training, and read again later

Where a column could be read in two ways, these raise a `ValueError` that says why. The message
calls the column "it", since only the caller knows its name.
"""
