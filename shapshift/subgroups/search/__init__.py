"""The search for the shares and the columns whose change moved the mean."""
