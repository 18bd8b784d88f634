"""What every report is made of: numbers with units, colours, figures and tables."""
