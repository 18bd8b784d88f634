"""Models that are not trees. Each is a chain of layers, and each layer a few plain arrays.

A layer maps rows of numbers to rows of numbers, one row at a time, so a row gets the same bits
alone as in a batch. Start at `chain`.
"""
