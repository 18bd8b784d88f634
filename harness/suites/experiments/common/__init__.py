"""What the experiments share. They import nothing from each other."""
