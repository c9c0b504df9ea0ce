"""Where the output changed for rows that are alike."""
